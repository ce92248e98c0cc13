//! Writes TIFF directories by hand, for EXIF, camera raw files and unusual TIFFs.

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Short(u16),
    Shorts(&'a [u16]),
    Long(u32),
    Longs(&'a [u32]),
    Text(&'a str),
    Bytes(&'a [u8]),
}

pub struct TiffWriter {
    bytes: Vec<u8>,
    big_endian: bool,
}

impl TiffWriter {
    pub fn new(mark: &[u8; 4]) -> Self {
        Self { bytes: [*mark, [0; 4]].concat(), big_endian: mark.starts_with(b"MM") }
    }

    /// Adds data, and returns its offset.
    pub fn append(&mut self, data: &[u8]) -> u32 {
        let offset = self.bytes.len();
        self.bytes.extend_from_slice(data);
        self.bytes.resize(self.bytes.len().next_multiple_of(2), 0);
        offset as u32
    }

    /// Adds a directory that no other follows, and returns its offset.
    pub fn directory(&mut self, fields: &[(u16, Value)]) -> u32 {
        let mut entries = self.shorts(&[fields.len() as u16]);
        for &(tag, value) in fields {
            let (kind, width, mut data) = match value {
                Value::Short(value) => (3, 2, self.shorts(&[value])),
                Value::Shorts(values) => (3, 2, self.shorts(values)),
                Value::Long(value) => (4, 4, self.longs(&[value])),
                Value::Longs(values) => (4, 4, self.longs(values)),
                Value::Text(text) => (2, 1, [text.as_bytes(), &[0]].concat()),
                Value::Bytes(bytes) => (7, 1, bytes.to_vec()),
            };
            entries.extend(self.shorts(&[tag, kind]));
            entries.extend(self.longs(&[data.len() as u32 / width]));
            if data.len() > 4 {
                let offset = self.append(&data);
                data = self.longs(&[offset]);
            }
            data.resize(4, 0);
            entries.extend(data);
        }
        entries.extend([0; 4]);
        self.append(&entries)
    }

    /// The file, with these fields in its first directory.
    pub fn finish(mut self, fields: &[(u16, Value)]) -> Vec<u8> {
        let first = self.directory(fields);
        let pointer = self.longs(&[first]);
        self.bytes[4..8].copy_from_slice(&pointer);
        self.bytes
    }

    fn shorts(&self, values: &[u16]) -> Vec<u8> {
        let write = if self.big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
        values.iter().copied().flat_map(write).collect()
    }

    fn longs(&self, values: &[u32]) -> Vec<u8> {
        let write = if self.big_endian { u32::to_be_bytes } else { u32::to_le_bytes };
        values.iter().copied().flat_map(write).collect()
    }
}
