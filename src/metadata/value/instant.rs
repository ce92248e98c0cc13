//! RFC 3339 times. A general parser would also take other forms, drop digits past the ninth, and
//! merge a leap second with the one before it.

use std::borrow::Cow;

use jiff::civil::Date;

/// A day before any time that four digits and an offset can name.
const EPOCH: Date = Date::constant(-1, 12, 30);
/// The most that a minute has, with a leap second.
const SECONDS_A_MINUTE: u64 = 61;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instant<'a> {
    /// Counted from `EPOCH` in UTC, as if every minute had a leap second.
    pub second: u64,
    /// The digits after the point, without trailing zeros.
    pub fraction: Cow<'a, str>,
}

impl<'a> Instant<'a> {
    /// Reads a time such as `2024-05-01T23:30:00.5-05:00`.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (clock, rest) = text.split_at_checked("2024-05-01T23:30:00".len())?;
        let clock = clock.as_bytes();
        let separators = [clock[4], clock[7], clock[10], clock[13], clock[16]];
        if !matches!(separators, [b'-', b'-', b'T' | b't' | b' ', b':', b':']) {
            return None;
        }
        let year = number(&clock[..4], 9999)?;
        let month = number(&clock[5..7], 12)?;
        let day = number(&clock[8..10], 31)?;
        let date = Date::new(year as i16, month as i8, day as i8).ok()?;
        let (fraction, offset) = match rest.strip_prefix('.') {
            Some(rest) => {
                let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
                (digits > 0).then(|| rest.split_at(digits))?
            }
            None => ("", rest),
        };
        let offset = match offset.as_bytes() {
            [b'Z' | b'z'] => 0,
            [b'+', offset @ ..] => minutes(offset)?,
            [b'-', offset @ ..] => -minutes(offset)?,
            _ => return None,
        };
        let minute = date.duration_since(EPOCH).as_mins() + minutes(&clock[11..16])? - offset;
        Some(Self {
            second: minute as u64 * SECONDS_A_MINUTE + number(&clock[17..], 60)? as u64,
            fraction: Cow::Borrowed(fraction.trim_end_matches('0')),
        })
    }

    pub fn into_owned(self) -> Instant<'static> {
        Instant { second: self.second, fraction: Cow::Owned(self.fraction.into_owned()) }
    }
}

/// Reads `23:30` as minutes.
fn minutes(text: &[u8]) -> Option<i64> {
    let [_, _, b':', _, _] = text else { return None };
    Some(60 * number(&text[..2], 23)? + number(&text[3..], 59)?)
}

fn number(digits: &[u8], most: i64) -> Option<i64> {
    let append =
        |number, digit: &u8| digit.is_ascii_digit().then(|| 10 * number + i64::from(digit - b'0'));
    digits.iter().try_fold(0, append).filter(|&number| number <= most)
}
