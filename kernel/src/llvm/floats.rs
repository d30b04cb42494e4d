//! Floating-point constants by value: `1.5`, `0x3FF8000000000000`, `0xH3E00`, `f0x3FC00000` and `0x1.8p+0` are one.

/// The bits of a format's exponent, and those of its significand after the leading one.
type Format = (u32, u32);

const HALF: Format = (5, 10);
const BFLOAT: Format = (8, 7);
const FLOAT: Format = (8, 23);
const DOUBLE: Format = (11, 52);
const EXTENDED: Format = (15, 63);
const QUAD: Format = (15, 112);

pub fn is_float(type_: &[u8]) -> bool {
    matches!(type_, b"half" | b"bfloat" | b"float" | b"double" | b"x86_fp80" | b"fp128" | b"ppc_fp128")
}

/// The one spelling of a constant's value, such as `1.5`, `-0.0`, `inf` or `nan+8`, where a NaN has its
/// sign and the bits of its significand. A value that no double holds is spelt by its bits.
pub fn value(type_: &[u8], written: &[u8]) -> Option<String> {
    let written = str::from_utf8(written).ok()?;
    let format = match type_ {
        b"half" => HALF,
        b"bfloat" => BFLOAT,
        b"float" => FLOAT,
        _ => DOUBLE,
    };
    if let Some(digits) = written.strip_prefix("f0x") {
        let bits = hexadecimal(digits)?;
        return Some(match digits.len() {
            ..=4 => from_bits(bits, if type_ == b"bfloat" { BFLOAT } else { HALF }),
            5..=8 => from_bits(bits, FLOAT),
            9..=16 => from_bits(bits, DOUBLE),
            17..=20 => from_extended(bits),
            _ if type_ == b"ppc_fp128" => from_pair(bits),
            _ => from_bits(bits, QUAD),
        });
    }
    if let Some(digits) = written.strip_prefix("0x").filter(|digits| !digits.contains('.')) {
        // The two types of 128 bits write their low half first.
        return Some(match digits.split_at_checked(1)? {
            ("H", digits) => from_bits(hexadecimal(digits)?, HALF),
            ("R", digits) => from_bits(hexadecimal(digits)?, BFLOAT),
            ("K", digits) => from_extended(hexadecimal(digits)?),
            ("L", digits) => from_bits(hexadecimal(digits)?.rotate_left(64), QUAD),
            ("M", digits) => from_pair(hexadecimal(digits)?.rotate_left(64)),
            _ => from_bits(hexadecimal(digits)?, DOUBLE),
        });
    }
    let (is_negative, magnitude) = (written.starts_with('-'), written.strip_prefix(['+', '-']).unwrap_or(written));
    let payload = |name| hexadecimal(magnitude.strip_prefix(name)?.strip_suffix(')')?);
    let (precision, quiet) = match type_ {
        b"x86_fp80" => (EXTENDED.1, 1 << (EXTENDED.1 - 1)),
        b"fp128" => (QUAD.1, 1 << (QUAD.1 - 1)),
        _ => (format.1, 1 << (format.1 - 1)),
    };
    let number = match magnitude {
        "zeroinitializer" => 0.0,
        "inf" => f64::INFINITY,
        "qnan" => return Some(nan(is_negative, quiet, precision)),
        _ if let Some(bits) = payload("nan(0x") => return Some(nan(is_negative, quiet | (bits % quiet), precision)),
        _ if let Some(bits) = payload("snan(0x") => return Some(nan(is_negative, bits % quiet, precision)),
        _ if let Some(digits) = magnitude.strip_prefix("0x") => hexadecimal_float(digits)?,
        _ => magnitude.parse().ok().filter(|_| magnitude.starts_with(|first: char| first.is_ascii_digit()))?,
    };
    Some(signed(is_negative, rounded(number, format)))
}

fn hexadecimal(digits: &str) -> Option<u128> {
    u128::from_str_radix(digits, 16).ok()
}

/// `1.8p+1` is 3.
fn hexadecimal_float(written: &str) -> Option<f64> {
    let (digits, exponent) = written.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.')?;
    let fraction = fraction.trim_end_matches('0');
    let significand = hexadecimal(&[whole, fraction].concat())?;
    Some(scaled(significand as f64, i32::from(exponent.parse::<i16>().ok()?) - 4 * fraction.len() as i32))
}

/// `number` times 2 to the power of `exponent`. That power may itself be beyond a double, so it is taken in halves.
fn scaled(number: f64, exponent: i32) -> f64 {
    let power = |exponent: i32| f64::from_bits(((exponent.clamp(-1022, 1023) + 1023) as u64) << 52);
    number * power(exponent / 2) * power(exponent - exponent / 2)
}

/// To the nearest number of a format.
fn rounded(magnitude: f64, (exponent_bits, precision): Format) -> f64 {
    let (bias, exponent) = ((1 << (exponent_bits - 1)) - 1, (magnitude.to_bits() >> 52) as i32 - 1023);
    let last_place = exponent.max(1 - bias) - precision as i32;
    let nearest = scaled(scaled(magnitude, -last_place).round_ties_even(), last_place);
    if nearest >= scaled(1.0, bias + 1) { f64::INFINITY } else { nearest }
}

fn signed(is_negative: bool, magnitude: f64) -> String {
    format!("{:?}", if is_negative { -magnitude } else { magnitude })
}

fn nan(is_negative: bool, significand: u128, precision: u32) -> String {
    let digits = format!("{:032x}", significand << (128 - precision));
    format!("nan{}{}", if is_negative { '-' } else { '+' }, digits.trim_end_matches('0'))
}

fn from_bits(bits: u128, (exponent_bits, precision): Format) -> String {
    let (fraction, highest) = (bits % (1 << precision), (1 << exponent_bits) - 1);
    let (is_negative, exponent) = (bits >> (exponent_bits + precision) != 0, (bits >> precision) as i32 & highest);
    if exponent == highest {
        return if fraction == 0 { signed(is_negative, f64::INFINITY) } else { nan(is_negative, fraction, precision) };
    }
    let significand = fraction | u128::from(exponent > 0) << precision;
    let last_place = exponent.max(1) - highest / 2 - precision as i32;
    let magnitude = scaled(significand as f64, last_place);
    let is_exact = scaled(magnitude, -last_place) as u128 == significand;
    if is_exact { signed(is_negative, magnitude) } else { format!("{bits:#x}") }
}

/// The x87's format writes out the leading one.
fn from_extended(bits: u128) -> String {
    from_bits((bits >> 64 << 63) | (bits % (1 << 63)), EXTENDED)
}

/// PowerPC's format is the sum of two doubles, with the larger in the low half.
fn from_pair(bits: u128) -> String {
    if bits << 1 >> 65 == 0 { from_bits(bits % (1 << 64), DOUBLE) } else { format!("{bits:#x}") }
}
