//! Reads JSON in place. Unlike a parsed tree, this allocates nothing and keeps every digit.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::{fmt, iter};

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

/// The text of one value, without white space around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Json<'a>(&'a str);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub name: Json<'a>,
    pub value: Json<'a>,
    /// All that stands between the last brace or comma and the value.
    pub before: &'a str,
    /// The white space after the value.
    pub after: &'a str,
}

impl<'a> Json<'a> {
    /// `text` has passed [`depth`]. Any other text gives meaningless values, but no panic.
    pub fn new(text: &'a str) -> Self {
        Self(text.trim_ascii())
    }

    /// The value that begins `offset` bytes into `text`.
    pub fn at(text: &'a str, offset: usize) -> Self {
        Cursor { text, position: offset }.value()
    }

    /// The inverse of [`Self::at`], for a value that was read from `text`.
    pub fn offset_in(self, text: &str) -> usize {
        self.0.as_ptr().addr() - text.as_ptr().addr()
    }

    pub fn text(self) -> &'a str {
        self.0
    }

    pub fn kind(self) -> Type {
        match self.0.as_bytes().first() {
            Some(b'{') => Type::Object,
            Some(b'[') => Type::Array,
            Some(b'"') => Type::String,
            Some(b't' | b'f') => Type::Bool,
            Some(b'-' | b'0'..=b'9') => Type::Number,
            _ => Type::Null,
        }
    }

    /// The characters of a string, with its escapes resolved.
    pub fn string(self) -> Cow<'a, str> {
        if self.has_escapes() {
            return Cow::Owned(serde_json::from_str(self.0).unwrap_or_default());
        }
        Cow::Borrowed(self.unquoted())
    }

    /// Whether this string is `name`, however it is spelled.
    pub fn is(self, name: &str) -> bool {
        let written = self.unquoted();
        if written.len() <= name.len() {
            return written == name && !self.has_escapes();
        }
        // An escape is longer than what it stands for.
        self.has_escapes() && self.string() == name
    }

    /// The members of an object as they are written, repeated names included.
    pub fn members(self) -> impl Iterator<Item = Member<'a>> {
        let mut cursor = self.inside(Type::Object);
        iter::from_fn(move || cursor.member())
    }

    /// The members of an object by name. Of a repeated name the last counts, here as everywhere.
    pub fn by_name(self) -> BTreeMap<Cow<'a, str>, Self> {
        let mut values = BTreeMap::new();
        values.extend(self.members().map(|member| (member.name.string(), member.value)));
        values
    }

    pub fn get(self, name: &str) -> Option<Self> {
        let mut named = self.members().filter(|member| member.name.is(name));
        let first = named.next()?;
        // Searching the rest for the name is much quicker than reading its members.
        let rest = &self.0.as_bytes()[first.name.offset_in(self.0) + first.name.0.len()..];
        let may_repeat = first.name.has_escapes()
            || memchr::memchr(b'\\', rest).is_some()
            || memchr::memmem::find(rest, first.name.0.as_bytes()).is_some();
        let repeated = if may_repeat { named.last() } else { None };
        Some(repeated.unwrap_or(first).value)
    }

    pub fn elements(self) -> impl Iterator<Item = Self> {
        let mut cursor = self.inside(Type::Array);
        iter::from_fn(move || cursor.element())
    }

    /// Whether `test` holds for this value or, in an array, for an element at any depth.
    pub fn itself_or_any_element(self, test: &mut impl FnMut(Self) -> bool) -> bool {
        test(self) || self.elements().any(|element| element.itself_or_any_element(test))
    }

    fn unquoted(self) -> &'a str {
        self.0.get(1..self.0.len().saturating_sub(1)).unwrap_or_default()
    }

    fn has_escapes(self) -> bool {
        self.0.as_bytes().contains(&b'\\')
    }

    /// A cursor past the opening bracket, or one with nothing to read if the type is another.
    fn inside(self, kind: Type) -> Cursor<'a> {
        Cursor { text: if self.kind() == kind { self.0 } else { "" }, position: 1 }
    }
}

struct Cursor<'a> {
    text: &'a str,
    position: usize,
}

impl<'a> Cursor<'a> {
    #[inline]
    fn member(&mut self) -> Option<Member<'a>> {
        let start = self.position;
        if self.skip_space()? != b'"' {
            return None;
        }
        let name = self.value();
        self.skip_space()?;
        self.position += ":".len();
        self.skip_space()?;
        let before = self.since(start);
        let value = self.value();
        let end = self.position;
        self.skip_space()?;
        let after = self.since(end);
        self.position += ",".len();
        Some(Member { name, value, before, after })
    }

    #[inline]
    fn element(&mut self) -> Option<Json<'a>> {
        if self.skip_space()? == b']' {
            return None;
        }
        let value = self.value();
        self.skip_space()?;
        self.position += ",".len();
        Some(value)
    }

    #[inline]
    fn value(&mut self) -> Json<'a> {
        let start = self.position;
        match self.peek() {
            Some(b'"') => self.skip_string(),
            Some(b'{' | b'[') => self.skip_nested(),
            _ => self.skip_while(|byte| byte > b' ' && !matches!(byte, b',' | b']' | b'}')),
        }
        Json(self.since(start))
    }

    #[inline]
    fn skip_string(&mut self) {
        self.position += 1;
        while let Some(rest) = self.text.as_bytes().get(self.position..) {
            let plain = plain_length(rest);
            self.position += plain + 1;
            if rest.get(plain) != Some(&b'\\') {
                return;
            }
            self.position += 1;
        }
    }

    fn skip_nested(&mut self) {
        let mut open = 0;
        while let Some(byte) = self.peek() {
            match byte {
                b'"' => {
                    self.skip_string();
                    continue;
                }
                b'{' | b'[' => open += 1,
                b'}' | b']' => open -= 1,
                _ => {}
            }
            self.position += 1;
            if open == 0 {
                return;
            }
        }
    }

    /// Gives the byte that follows.
    #[inline]
    fn skip_space(&mut self) -> Option<u8> {
        self.skip_while(|byte| byte <= b' ');
        self.peek()
    }

    #[inline]
    fn skip_while(&mut self, skipped: impl Fn(u8) -> bool) {
        while self.peek().is_some_and(&skipped) {
            self.position += 1;
        }
    }

    #[inline]
    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.position).copied()
    }

    #[inline]
    fn since(&self, start: usize) -> &'a str {
        self.text.get(start..self.position).unwrap_or_default()
    }
}

/// The number of bytes before the first quote or backslash.
#[inline]
fn plain_length(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    // Most strings end within a few words, before a call to `memchr2` would have paid off.
    const SHORT_WORDS: usize = 4;
    let mut length = 0;
    for &word in bytes.as_chunks().0.iter().take(SHORT_WORDS) {
        // The lowest bit that is set belongs to the first byte that equals `byte`.
        let marks = |byte: u8| {
            let difference = u64::from_le_bytes(word) ^ (ONES * u64::from(byte));
            difference.wrapping_sub(ONES) & !difference & ONES << 7
        };
        let found = marks(b'"') | marks(b'\\');
        length += (found.trailing_zeros() / u8::BITS) as usize;
        if found != 0 {
            return length;
        }
    }
    let rest = &bytes[length..];
    length + memchr::memchr2(b'"', b'\\', rest).unwrap_or(rest.len())
}

/// Checks that `text` is JSON, and gives the levels of arrays and objects in it.
pub fn depth(text: &str) -> serde_json::Result<usize> {
    serde_json::from_str(text).map(|Depth(levels)| levels)
}

/// Valid JSON on one line, where a line break can only have been white space.
pub fn on_one_line(text: &str) -> String {
    text.replace(['\r', '\n'], "")
}

/// Unlike `IgnoredAny`, this refuses half a surrogate pair, 1e999 and endless nesting.
struct Depth(usize);

impl<'de> Deserialize<'de> for Depth {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(0))
    }
}

impl<'de> Visitor<'de> for Depth {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Self, A::Error> {
        let mut deepest = 0;
        while let Some(Self(levels)) = elements.next_element()? {
            deepest = deepest.max(levels);
        }
        Ok(Self(deepest + 1))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        let mut deepest = 0;
        while let Some((Self(_), Self(levels))) = members.next_entry()? {
            deepest = deepest.max(levels);
        }
        Ok(Self(deepest + 1))
    }
}
