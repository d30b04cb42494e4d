//! Integer constants of any width, as `ir:` patterns compare them: `i8 255` and `i8 -1` are one value.

use super::types::number;

/// Wider integers are compared as written, and longer ones as text. The limits keep the arithmetic cheap.
const WIDEST_BITS: usize = 1999;
const LONGEST_DECIMAL: usize = 600;
const LONGEST_HEX: usize = 500;

/// The leaf of an integer: its width, 0 if unknown, and its value read as signed. `i8 255` gives `#8 -1`.
pub fn leaf(type_: &[u8], written: &[u8]) -> Option<String> {
    let width = type_.strip_prefix(b"i").filter(|_| !type_.ends_with(b"*"))?;
    let width = number(width).filter(|&bits| bits <= WIDEST_BITS && width[0] != b'0').unwrap_or(0);
    if let (1..=128, Some(small)) = (width, str::from_utf8(written).ok().and_then(|text| text.parse::<i128>().ok())) {
        return Some(format!("#{width} {}", small << (128 - width) >> (128 - width)));
    }
    let (mut is_negative, mut value) = match written {
        b"true" => (false, Natural(vec![1])),
        b"false" | b"zeroinitializer" => (false, Natural(vec![])),
        [b'u', b'0', b'x', digits @ ..] => (false, Natural::parse(digits, 16, LONGEST_HEX)?),
        // Its highest one is its sign, so `s0x0F` is -1.
        [b's', b'0', b'x', digits @ ..] => {
            let bits = Natural::parse(digits, 16, LONGEST_HEX)?;
            let active = bits.0.last().map_or(1, |highest| 32 * bits.0.len() - highest.leading_zeros() as usize);
            (true, bits.wrapped(active, true))
        }
        [b'-', digits @ ..] => (true, Natural::parse(digits, 10, LONGEST_DECIMAL)?),
        digits => (false, Natural::parse(digits, 10, LONGEST_DECIMAL)?),
    };
    if width > 0 {
        value = value.wrapped(width, is_negative);
        is_negative = value.0[(width - 1) / 32] >> ((width - 1) % 32) == 1;
        value = value.wrapped(width, is_negative);
    }
    let digits = value.decimal();
    Some(format!("#{width} {}{digits}", if is_negative && digits != "0" { "-" } else { "" }))
}

/// The other number that a negative leaf stands for: 255 for `#8 -1`.
pub fn unsigned(width: &[u8], value: &[u8]) -> Option<String> {
    let magnitude = Natural::parse(value.strip_prefix(b"-")?, 10, WIDEST_BITS)?;
    Some(magnitude.wrapped(number(width).filter(|bits| (1..=WIDEST_BITS).contains(bits))?, true).decimal())
}

/// Digits to the base 2³², the lowest first.
struct Natural(Vec<u32>);

impl Natural {
    fn parse(digits: &[u8], radix: u32, longest: usize) -> Option<Self> {
        let mut limbs = (1..=longest).contains(&digits.len()).then(Vec::<u32>::new)?;
        for &digit in digits {
            let mut carry = u64::from(char::from(digit).to_digit(radix)?);
            for limb in &mut limbs {
                carry += u64::from(*limb) * u64::from(radix);
                (*limb, carry) = (carry as u32, carry >> 32);
            }
            limbs.extend((carry > 0).then_some(carry as u32));
        }
        Some(Self(limbs))
    }

    /// It, or its negative, modulo 2 to the power of `width`.
    fn wrapped(mut self, width: usize, negates: bool) -> Self {
        self.0.resize(width.div_ceil(32), 0);
        let mut carry = true;
        for limb in self.0.iter_mut().filter(|_| negates) {
            (*limb, carry) = (!*limb).overflowing_add(carry.into());
        }
        self.0[(width - 1) / 32] &= u32::MAX >> (31 - (width - 1) % 32);
        self
    }

    fn decimal(mut self) -> String {
        let mut digits = vec![];
        while digits.is_empty() || self.0.iter().any(|&limb| limb > 0) {
            let mut rest = 0;
            for limb in self.0.iter_mut().rev() {
                let dividend = rest << 32 | u64::from(*limb);
                (*limb, rest) = ((dividend / 10) as u32, dividend % 10);
            }
            digits.push(b'0' + rest as u8);
        }
        digits.into_iter().rev().map(char::from).collect()
    }
}
