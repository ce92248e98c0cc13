//! When are two values equal, and which comes first?

mod decimal;
mod instant;

use std::borrow::Cow;
use std::cmp::Ordering;

pub use self::decimal::Decimal;
use self::instant::Instant;
use super::json::{Json, Type};

/// A value, apart from how it was spelled. Keys sort by their type first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key<'a> {
    Null,
    Bool(bool),
    Number(Decimal<'a>),
    Text(Cow<'a, str>),
    Instant(Instant<'a>),
    /// The fingerprint of an array or an object.
    Composite(u128),
}

/// Which values of a field a condition looks at, and how it reads them. A time has two places in
/// order, as text and as an instant, so no one order serves every condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reading {
    /// All but arrays and objects, with every string as text.
    Scalars,
    /// Strings, with times as instants.
    Times,
    Composites,
}

impl Reading {
    /// The reading under which the values that equal `operand` are found.
    pub fn of(operand: Json) -> Self {
        match operand.kind() {
            Type::Array | Type::Object => Self::Composites,
            Type::String if Instant::parse(&operand.string()).is_some() => Self::Times,
            _ => Self::Scalars,
        }
    }

    pub fn includes(self, value: Json) -> bool {
        match value.kind() {
            Type::Array | Type::Object => self == Self::Composites,
            Type::String => self != Self::Composites,
            _ => self == Self::Scalars,
        }
    }

    pub fn key(self, value: Json) -> Key {
        match value.kind() {
            Type::Null => Key::Null,
            Type::Bool => Key::Bool(value.text() == "true"),
            Type::Number => Key::Number(Decimal::parse(value.text())),
            Type::String if self == Self::Times => instant_or_text(value.string()),
            Type::String => Key::Text(value.string()),
            Type::Array | Type::Object => Key::Composite(fingerprint(&[value])),
        }
    }
}

fn instant_or_text(text: Cow<str>) -> Key {
    let instant = match &text {
        Cow::Borrowed(text) => Instant::parse(text),
        Cow::Owned(text) => Instant::parse(text).map(Instant::into_owned),
    };
    instant.map_or(Key::Text(text), Key::Instant)
}

impl Key<'_> {
    pub fn into_owned(self) -> Key<'static> {
        match self {
            Self::Null => Key::Null,
            Self::Bool(value) => Key::Bool(value),
            Self::Number(number) => Key::Number(number.into_owned()),
            Self::Text(text) => Key::Text(Cow::Owned(text.into_owned())),
            Self::Instant(instant) => Key::Instant(instant.into_owned()),
            Self::Composite(fingerprint) => Key::Composite(fingerprint),
        }
    }

    pub fn cmp_types(&self, other: &Key) -> Ordering {
        self.type_order().cmp(&other.type_order())
    }

    /// A summary that is quick to sort by. Keys of equal rank may still differ.
    pub fn rank(&self) -> u64 {
        const VALUE_BITS: u32 = 60;
        let value = match self {
            Self::Null => 0,
            Self::Bool(value) => u64::from(*value),
            Self::Number(number) => number.rank(),
            Self::Text(text) => leading_bytes(text.as_bytes()) >> (u64::BITS - VALUE_BITS),
            Self::Instant(instant) => instant.second,
            Self::Composite(fingerprint) => (fingerprint >> (u128::BITS - VALUE_BITS)) as u64,
        };
        u64::from(self.type_order()) << VALUE_BITS | value
    }

    fn type_order(&self) -> u8 {
        match self {
            Self::Null => 0,
            Self::Bool(_) => 1,
            Self::Number(_) => 2,
            Self::Text(_) => 3,
            Self::Instant(_) => 4,
            Self::Composite(_) => 5,
        }
    }

    fn write_canonical(&self, out: &mut Vec<u8>) {
        out.push(self.type_order());
        match self {
            Self::Null => {}
            Self::Bool(value) => out.push(u8::from(*value)),
            Self::Number(number) => number.write_canonical(out),
            Self::Text(text) => write_text(text, out),
            Self::Instant(instant) => {
                out.extend(instant.second.to_le_bytes());
                write_text(&instant.fraction, out);
            }
            Self::Composite(fingerprint) => out.extend(fingerprint.to_le_bytes()),
        }
    }
}

/// The first eight bytes, padded with zeros, as a number that sorts as they do.
pub fn leading_bytes(bytes: &[u8]) -> u64 {
    let mut leading = [0; 8];
    let count = bytes.len().min(leading.len());
    leading[..count].copy_from_slice(&bytes[..count]);
    u64::from_be_bytes(leading)
}

/// The same for two lists of values if, and only if, they are equal one by one.
pub fn fingerprint(values: &[Json]) -> u128 {
    let mut canonical = Vec::with_capacity(blake3::BLOCK_LEN);
    values.iter().for_each(|&value| write_canonical(value, &mut canonical));
    digest(&canonical)
}

/// A cryptographic hash, so that not even chosen inputs collide.
pub fn digest(bytes: &[u8]) -> u128 {
    let hash = blake3::hash(bytes);
    u128::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index]))
}

fn write_canonical(value: Json, out: &mut Vec<u8>) {
    match value.kind() {
        Type::Array => {
            out.push(b'[');
            value.elements().for_each(|element| write_canonical(element, out));
            out.push(b']');
        }
        Type::Object => {
            for (name, member) in value.by_name() {
                out.push(b':');
                write_text(&name, out);
                write_canonical(member, out);
            }
            out.push(b'}');
        }
        _ => Reading::Times.key(value).write_canonical(out),
    }
}

fn write_text(text: &str, out: &mut Vec<u8>) {
    out.extend(text.len().to_le_bytes());
    out.extend(text.as_bytes());
}
