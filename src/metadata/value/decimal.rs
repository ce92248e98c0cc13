//! Numbers of any length, compared by their digits.

use std::borrow::Cow;
use std::cmp::Ordering;

/// The digits of the longest 64-bit integer.
const MAX_INTEGER_DIGITS: i64 = 20;

/// The number `sign` × 0.`digits` × 10^`exponent`.
#[derive(Clone, Debug)]
pub struct Decimal<'a> {
    sign: i8,
    exponent: i64,
    /// From the first digit that is not zero to the last. The point may stand among them.
    digits: Cow<'a, str>,
}

impl<'a> Decimal<'a> {
    pub const ZERO: Self = Self { sign: 0, exponent: 0, digits: Cow::Borrowed("") };

    /// Reads a JSON number.
    pub fn parse(text: &'a str) -> Self {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let end = unsigned.bytes().position(|byte| matches!(byte, b'e' | b'E'));
        let (mantissa, power) = unsigned.split_at(end.unwrap_or(unsigned.len()));
        let is_significant = |byte: u8| matches!(byte, b'1'..=b'9');
        let Some(first) = mantissa.bytes().position(is_significant) else { return Self::ZERO };
        let last = mantissa.bytes().rposition(is_significant).unwrap_or(first);
        let point = mantissa.bytes().position(|byte| byte == b'.').unwrap_or(mantissa.len());
        let whole_digits = point as i64 - first as i64 + i64::from(first > point);
        // A power too long to parse is negative, since JSON with a number that large is refused.
        let power = power.get(1..).map_or(0, |power| power.parse().unwrap_or(i64::MIN));
        Self {
            sign: if text.starts_with('-') { -1 } else { 1 },
            exponent: whole_digits.saturating_add(power),
            digits: Cow::Borrowed(&mantissa[first..=last]),
        }
    }

    pub fn into_owned(self) -> Decimal<'static> {
        Decimal { digits: Cow::Owned(self.digits.into_owned()), ..self }
    }

    /// The number, if it is whole and no longer than a 64-bit integer.
    pub fn as_integer(&self) -> Option<i128> {
        let is_whole = self.exponent >= self.digits().count() as i64;
        (is_whole && self.exponent <= MAX_INTEGER_DIGITS)
            .then(|| i128::from(self.sign) * self.leading(self.exponent as usize))
    }

    /// A 60-bit summary that never orders two numbers the wrong way round.
    pub fn rank(&self) -> u64 {
        const DIGITS: usize = 15;
        const DIGIT_BITS: u32 = 50;
        const EXPONENTS: i64 = 1 << 9;
        const ZERO: i64 = EXPONENTS << DIGIT_BITS;
        let magnitude = match self.exponent.saturating_add(EXPONENTS / 2) {
            ..0 => 0,
            EXPONENTS.. => ZERO - 1,
            exponent => exponent << DIGIT_BITS | self.leading(DIGITS) as i64,
        };
        (ZERO + i64::from(self.sign) * magnitude) as u64
    }

    /// Writes bytes that are the same for equal numbers only.
    pub fn write_canonical(&self, out: &mut Vec<u8>) {
        out.push(self.sign as u8);
        out.extend(self.exponent.to_le_bytes());
        out.extend(self.digits());
        out.push(b';');
    }

    fn digits(&self) -> impl Iterator<Item = u8> {
        self.digits.bytes().filter(u8::is_ascii_digit)
    }

    /// The first `count` digits as an integer.
    fn leading(&self, count: usize) -> i128 {
        let padded = self.digits().chain(std::iter::repeat(b'0')).take(count);
        padded.fold(0, |number, digit| 10 * number + i128::from(digit - b'0'))
    }
}

impl Ord for Decimal<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        let magnitude =
            self.exponent.cmp(&other.exponent).then_with(|| self.digits().cmp(other.digits()));
        self.sign.cmp(&other.sign).then(if self.sign < 0 { magnitude.reverse() } else { magnitude })
    }
}

impl PartialOrd for Decimal<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal<'_> {}
