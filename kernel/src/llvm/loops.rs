//! Which blocks of a function are in a loop, in the sense of `languages/llvm/graph.py`: they lie on a cycle.

use foldhash::HashMap;

use super::shapes::{HEADER, IN_LOOP};
use super::syntax::Function;

/// For each block, `IN_LOOP` and `HEADER` if they hold. A header is the target of a depth-first walk's back edge.
pub fn marks(function: &Function) -> Vec<u8> {
    let blocks = &function.blocks;
    let mut marks = vec![0; blocks.len()];
    let targets = |block: usize| blocks[block].instructions.last().into_iter().flat_map(|last| &last.targets);
    if (0..blocks.len()).all(|block| targets(block).next().is_none()) {
        return marks;
    }
    let numbers: HashMap<_, _> = blocks.iter().enumerate().rev().map(|(at, block)| (&block.local.key, at)).collect();
    let successors = |block| targets(block).filter_map(|(target, _)| numbers.get(&target.key).copied());

    // Tarjan's algorithm. `entered` counts from 1, and is `usize::MAX` once a block's component is complete.
    let (mut entered, mut lowest) = (vec![0; blocks.len()], vec![0; blocks.len()]);
    let (mut is_on_path, mut open, mut path, mut clock) = (vec![false; blocks.len()], vec![], vec![], 0);
    for root in 0..blocks.len() {
        path.extend((entered[root] == 0).then(|| (root, successors(root))));
        while let Some((block, rest)) = path.last_mut() {
            let block = *block;
            if entered[block] == 0 {
                clock += 1;
                (entered[block], lowest[block], is_on_path[block]) = (clock, clock, true);
                open.push(block);
            }
            match rest.next() {
                Some(next) if entered[next] == 0 => path.push((next, successors(next))),
                Some(next) => {
                    lowest[block] = lowest[block].min(entered[next]);
                    marks[next] |= if is_on_path[next] { IN_LOOP | HEADER } else { 0 };
                }
                None => {
                    path.pop();
                    is_on_path[block] = false;
                    if let Some(&(parent, _)) = path.last().filter(|_| lowest[block] < entered[block]) {
                        lowest[parent] = lowest[parent].min(lowest[block]);
                        marks[block] |= IN_LOOP;
                    } else {
                        let first = open.iter().rposition(|&each| each == block).unwrap_or(0);
                        open.drain(first..).for_each(|each| entered[each] = usize::MAX);
                    }
                }
            }
        }
    }
    marks
}
