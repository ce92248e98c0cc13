//! Cuts a stream of NDJSON, or a JSON array, into its items without parsing them.

use bytes::{Buf, Bytes, BytesMut};

use super::body::{BYTE_ORDER_MARK, check_encoding};
use crate::error::{Error, Result};

pub struct Splitter {
    buffer: BytesMut,
    /// How much of the buffer is known to be inside the current item.
    scanned: usize,
    /// Whether a line break ends an item, so that a broken line spoils only itself.
    by_line: bool,
    stage: Stage,
    any_item: bool,
    depth: usize,
    in_string: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Start,
    Values,
    InArray,
    AfterArray,
}

impl Splitter {
    pub fn new(by_line: bool) -> Self {
        Self {
            buffer: BytesMut::new(),
            scanned: 0,
            by_line,
            stage: Stage::Start,
            any_item: false,
            depth: 0,
            in_string: false,
        }
    }

    /// The size of the unfinished item.
    pub fn pending(&self) -> usize {
        self.buffer.len()
    }

    /// The items that this chunk completes.
    pub fn push(&mut self, chunk: &[u8]) -> Result<Vec<Bytes>> {
        self.buffer.extend_from_slice(chunk);
        if self.stage == Stage::Start && self.buffer.len() < BYTE_ORDER_MARK.len() {
            return Ok(vec![]);
        }
        let mut items = vec![];
        while self.reach_item()?
            && let Some(end) = if self.by_line { self.end_of_line() } else { self.end_of_value() }
        {
            // A lone `{` begins an object that was printed over several lines, as `jq` does.
            if self.by_line && self.buffer[..end].trim_ascii() == b"{" && !self.any_item {
                self.by_line = false;
            } else {
                items.push(self.buffer.split_to(end).freeze());
                self.any_item = true;
            }
            self.scanned = 0;
        }
        Ok(items)
    }

    /// The last item, if nothing ended it.
    pub fn finish(&mut self) -> Result<Vec<Bytes>> {
        let items = self.push(b"\n\n\n")?;
        if self.stage == Stage::InArray || !self.buffer.is_empty() {
            return Err(Error::invalid("invalid_json", "the body ends in the middle of its JSON"));
        }
        Ok(items)
    }

    /// Skips what lies between items. Returns whether one starts in the buffer.
    fn reach_item(&mut self) -> Result<bool> {
        if self.stage == Stage::Start {
            check_encoding(&self.buffer)?;
        }
        while self.scanned == 0 {
            let skip = match (self.buffer.first(), self.stage) {
                (None, _) => return Ok(false),
                // Files joined end to end have a mark at the start of each.
                _ if self.buffer.starts_with(BYTE_ORDER_MARK) => BYTE_ORDER_MARK.len(),
                _ if BYTE_ORDER_MARK.starts_with(&self.buffer) => return Ok(false),
                (Some(b' ' | b'\t' | b'\r' | b'\n'), _) => 1,
                (Some(b','), _) if !self.by_line => 1,
                (Some(b'['), Stage::Start) => {
                    self.stage = Stage::InArray;
                    self.by_line = false;
                    1
                }
                (Some(b']'), Stage::InArray) => {
                    self.stage = Stage::AfterArray;
                    1
                }
                (_, Stage::AfterArray) => {
                    return Err(Error::invalid(
                        "invalid_json",
                        "there is more after the array's `]`",
                    ));
                }
                (_, Stage::Start) => {
                    self.stage = Stage::Values;
                    break;
                }
                _ => break,
            };
            self.buffer.advance(skip);
        }
        Ok(true)
    }

    fn end_of_line(&mut self) -> Option<usize> {
        let end =
            memchr::memchr2(b'\n', b'\r', &self.buffer[self.scanned..]).map(|at| self.scanned + at);
        self.scanned = self.buffer.len();
        end
    }

    fn end_of_value(&mut self) -> Option<usize> {
        while let Some(&byte) = self.buffer.get(self.scanned) {
            match (self.in_string, byte) {
                (true, b'\\') => self.scanned += 1,
                (_, b'"') => self.in_string = !self.in_string,
                (false, b'{' | b'[') => self.depth += 1,
                (false, b'}' | b']') if self.depth > 0 => {
                    self.depth -= 1;
                    if self.depth == 0 {
                        return Some(self.scanned + 1);
                    }
                }
                (false, b',' | b']' | b'\n') if self.depth == 0 => {
                    return Some(self.scanned.max(1));
                }
                _ => {}
            }
            self.scanned += 1;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(by_line: bool, body: &str, size: usize) -> Result<Vec<Bytes>> {
        let mut splitter = Splitter::new(by_line);
        let mut items = vec![];
        for chunk in body.as_bytes().chunks(size) {
            items.extend(splitter.push(chunk)?);
        }
        items.extend(splitter.finish()?);
        Ok(items)
    }

    #[test]
    fn gives_the_same_items_wherever_the_chunks_end() {
        let items = [r#"{"a":"}\"\\","b":[1,{}]}"#, "7", r#"{"é":[]}"#];
        let lines = format!("\u{feff}\r\n{}\r\n\r\n{}\r\u{feff}{}", items[0], items[1], items[2]);
        let array = format!("\u{feff} [\n{} ,{},\n{}]\r\n", items[0], items[1], items[2]);
        for size in 1..array.len() {
            for (by_line, body) in [(true, &lines), (true, &array), (false, &array)] {
                assert_eq!(
                    split(by_line, body, size).unwrap(),
                    items,
                    "{body:?} in chunks of {size}"
                );
            }
        }
        assert_eq!(split(false, "[]", 1).unwrap().len(), 0);
        assert_eq!(split(true, "{\n}\n{\n}", 1).unwrap(), ["{\n}"; 2]);
    }

    #[test]
    fn refuses_an_array_that_is_cut_off_or_followed_by_more() {
        for body in ["[{}", "[{},{\"a\":", "[{}] {}", "{\"a\":1"] {
            assert_eq!(split(false, body, 3).unwrap_err().code, "invalid_json", "{body}");
        }
    }
}
