use super::merges::{Size, choose};

const MB: u64 = 1 << 20;

/// Adds segments of these sizes, merging as the policy says. Gives the most segments at once and the bytes rewritten.
fn simulate(segments: &mut Vec<u64>, added: impl Iterator<Item = u64>) -> (usize, u64) {
    let (mut most, mut rewritten) = (0, 0);
    for size in added {
        segments.push(size);
        let sizes = |segments: &[u64]| {
            segments.iter().zip(0..).map(|(&bytes, id)| Size { id, bytes, dead_share: 0.0 }).collect()
        };
        while let Some(merge) = choose::<usize>(sizes(segments)).pop() {
            let size = merge.iter().map(|id| std::mem::take(&mut segments[*id])).sum();
            segments.retain(|size| *size > 0);
            segments.push(size);
            rewritten += size;
        }
        most = most.max(segments.len());
    }
    (most, rewritten)
}

#[test]
fn a_build_merges_nothing_until_it_has_many_segments() {
    let sizes = [MB, 7 * MB].into_iter().chain([45 * MB; 15]);
    assert_eq!(simulate(&mut Vec::new(), sizes), (17, 0));
    let (most, rewritten) = simulate(&mut Vec::new(), [45 * MB; 1000].into_iter());
    assert!(most <= 32 && rewritten <= 4 * 45_000 * MB, "{most} segments, {rewritten} bytes");
}

#[test]
fn small_updates_leave_large_segments_alone() {
    let (mut segments, mut rng) = (vec![45 * MB; 10], fastrand::Rng::with_seed(0));
    let (most, rewritten) = simulate(&mut segments, (0..1000).map(|_| rng.u64(1..60_000)));
    assert_eq!(segments.iter().filter(|size| **size == 45 * MB).count(), 10);
    assert!(most <= 25 && rewritten <= 1000 * 300_000, "{most} segments, {rewritten} bytes");
}

#[test]
fn a_segment_is_rewritten_alone_once_much_of_it_is_dead() {
    let sizes = [0.1, 0.3, 0.0].into_iter().zip(0..).map(|(dead_share, id)| Size { id, bytes: 45 * MB, dead_share });
    assert_eq!(choose(sizes.collect()), [[1]]);
}
