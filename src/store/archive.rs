//! The downloadable snapshot: one stream that restores a collection whole. `docs/storage.md` gives
//! the layout.

use std::io::{Read, Write};

use bytes::Bytes;
use crc32fast::Hasher;

use super::item::{Descriptors, Encoded, Item, Preview, Record};
use crate::error::{Error, Result};

const MAGIC: &[u8; 8] = b"LOOKALIK";
const FORMAT: u32 = 2;
/// Its records have one descriptor, and neither provenance nor detail.
const FORMAT_1: u32 = 1;

const SETTINGS: u8 = b'S';
const RECORDS: u8 = b'R';
const END: u8 = b'E';

/// The writer ends a chunk once it is this long.
const CHUNK_BYTES: usize = 1 << 20;
/// These two bound what a reader allocates.
const MAX_FRAME_BYTES: usize = 16 << 20;
const MAX_CHUNK_RECORDS: usize = 4096;

pub struct ArchiveWriter<W: Write> {
    sink: W,
    /// Runs through the whole stream, so each checksum also vouches for the order of the frames
    /// before it.
    checksum: Hasher,
    chunk: Vec<u8>,
    chunk_records: usize,
    count: u64,
    last_id: String,
}

impl<W: Write> ArchiveWriter<W> {
    pub fn new(sink: W, settings: &str) -> Result<Self> {
        let (checksum, chunk, last_id) = Default::default();
        let mut writer = Self { sink, checksum, chunk, chunk_records: 0, count: 0, last_id };
        writer.seal(&[MAGIC, &FORMAT.to_le_bytes()])?;
        writer.frame(SETTINGS, settings.as_bytes())?;
        Ok(writer)
    }

    /// Ids must ascend in byte order, across calls too.
    pub fn write(&mut self, records: &[Record]) -> Result<()> {
        for Record { item, preview } in records {
            if item.id <= self.last_id {
                return Err(Error::internal("a snapshot's records must be written in order of id"));
            }
            self.last_id.clone_from(&item.id);
            self.chunk.push(u8::from(preview.is_some()));
            let Encoded { layout, words } = item.descriptors.encode();
            let Item { id, metadata, provenance, .. } = item;
            let fields =
                [id.as_bytes(), &words, metadata.as_bytes(), &layout, provenance.as_bytes()];
            let pixels = preview.iter().flat_map(|preview| [&*preview.thumbnail, &*preview.detail]);
            for field in fields.into_iter().chain(pixels) {
                self.chunk.extend_from_slice(&(field.len() as u32).to_le_bytes());
                self.chunk.extend_from_slice(field);
            }
            self.count += 1;
            self.chunk_records += 1;
            if self.chunk.len() >= CHUNK_BYTES || self.chunk_records == MAX_CHUNK_RECORDS {
                self.end_chunk()?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<W> {
        self.end_chunk()?;
        self.frame(END, &self.count.to_le_bytes())?;
        self.sink.flush()?;
        Ok(self.sink)
    }

    fn end_chunk(&mut self) -> Result<()> {
        let chunk = std::mem::take(&mut self.chunk);
        self.chunk_records = 0;
        if chunk.is_empty() { Ok(()) } else { self.frame(RECORDS, &chunk) }
    }

    fn frame(&mut self, kind: u8, payload: &[u8]) -> Result<()> {
        if payload.len() > MAX_FRAME_BYTES {
            return Err(Error::too_large(format!(
                "a part of a snapshot is limited to {MAX_FRAME_BYTES} bytes"
            )));
        }
        self.seal(&[&[kind], &(payload.len() as u32).to_le_bytes(), payload])
    }

    fn seal(&mut self, parts: &[&[u8]]) -> Result<()> {
        for part in parts {
            self.checksum.update(part);
            self.sink.write_all(part)?;
        }
        Ok(self.sink.write_all(&self.checksum.clone().finalize().to_le_bytes())?)
    }
}

/// Reads untrusted bytes. Nothing is known to be complete until `next_chunk` returns `None`.
pub struct ArchiveReader<R: Read> {
    source: R,
    format: u32,
    checksum: Hasher,
    settings: String,
    count: u64,
    last_id: String,
    /// Once set, the answer to every further call.
    outcome: Option<Result<()>>,
}

impl<R: Read> ArchiveReader<R> {
    pub fn new(source: R) -> Result<Self> {
        let (checksum, settings, last_id) = Default::default();
        let mut reader =
            Self { source, format: 0, checksum, settings, count: 0, last_id, outcome: None };
        if reader.summed(MAGIC.len())? != MAGIC {
            return Err(damaged("it does not begin as a lookalike snapshot does"));
        }
        let format = number(&mut &*reader.summed(4)?)?;
        reader.verify()?;
        if format > FORMAT {
            let message = format!(
                "the snapshot has format {format}, from a newer lookalike; this one reads up to format {FORMAT}"
            );
            return Err(Error::invalid("newer_format", message));
        }
        reader.format = format;
        match reader.frame()? {
            (SETTINGS, payload) if format >= FORMAT_1 => reader.settings = text(&payload)?,
            _ => return Err(damaged("its settings are missing")),
        }
        Ok(reader)
    }

    pub fn settings(&self) -> &str {
        &self.settings
    }

    /// The next records, in strictly ascending order of id. `None` only after a valid end with
    /// nothing behind it.
    pub fn next_chunk(&mut self) -> Result<Option<Vec<Record>>> {
        if let Some(outcome) = &self.outcome {
            return outcome.clone().map(|()| None);
        }
        let chunk = self.read_chunk();
        self.outcome = match &chunk {
            Ok(Some(_)) => None,
            Ok(None) => Some(Ok(())),
            Err(error) => Some(Err(error.clone())),
        };
        chunk
    }

    fn read_chunk(&mut self) -> Result<Option<Vec<Record>>> {
        match self.frame()? {
            (RECORDS, payload) if !payload.is_empty() => self.records(&payload).map(Some),
            (END, payload) if payload != self.count.to_le_bytes() => {
                Err(damaged("its count of items is wrong"))
            }
            (END, _) if self.up_to(1)?.is_empty() => Ok(None),
            (END, _) => Err(damaged("there are bytes after its end")),
            _ => Err(damaged("it has a part of an unknown kind")),
        }
    }

    fn records(&mut self, mut rest: &[u8]) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        while !rest.is_empty() {
            let record = self.record(&mut rest)?;
            if records.len() == MAX_CHUNK_RECORDS {
                return Err(malformed());
            }
            if record.item.id <= self.last_id {
                return Err(damaged("its ids are repeated or out of order"));
            }
            self.last_id.clone_from(&record.item.id);
            records.push(record);
        }
        self.count += records.len() as u64;
        Ok(records)
    }

    fn record(&self, rest: &mut &[u8]) -> Result<Record> {
        let has_thumbnail = match rest.split_off_first() {
            Some(&flag @ (0 | 1)) => flag == 1,
            _ => return Err(malformed()),
        };
        let id = text(field(rest)?)?;
        let words = field(rest)?;
        let metadata = text(field(rest)?)?;
        let descriptors =
            Descriptors::decode(self.later_field(rest)?, words).ok_or_else(malformed)?;
        let provenance = text(self.later_field(rest)?)?;
        let mut preview = None;
        if has_thumbnail {
            let thumbnail = Bytes::copy_from_slice(field(rest)?);
            let detail = Bytes::copy_from_slice(self.later_field(rest)?);
            preview = Some(Preview { thumbnail, detail });
        }
        Ok(Record { item: Item { id, descriptors, metadata, provenance, has_thumbnail }, preview })
    }

    /// A field that format 1 lacks, and that is empty there.
    fn later_field<'a>(&self, rest: &mut &'a [u8]) -> Result<&'a [u8]> {
        if self.format == FORMAT_1 { Ok(&[]) } else { field(rest) }
    }

    fn frame(&mut self) -> Result<(u8, Vec<u8>)> {
        let header = self.summed(5)?;
        let length = number(&mut &header[1..])? as usize;
        if length > MAX_FRAME_BYTES {
            return Err(damaged("a part claims an impossible length"));
        }
        let payload = self.summed(length)?;
        self.verify()?;
        Ok((header[0], payload))
    }

    fn verify(&mut self) -> Result<()> {
        let matches = self.exactly(4)? == self.checksum.clone().finalize().to_le_bytes();
        if matches { Ok(()) } else { Err(damaged("a checksum does not match")) }
    }

    fn summed(&mut self, length: usize) -> Result<Vec<u8>> {
        self.exactly(length).inspect(|bytes| self.checksum.update(bytes))
    }

    fn exactly(&mut self, length: usize) -> Result<Vec<u8>> {
        let bytes = self.up_to(length)?;
        if bytes.len() == length { Ok(bytes) } else { Err(damaged("it is cut short")) }
    }

    /// Grows with the bytes that arrive, not with the length that was claimed.
    fn up_to(&mut self, length: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.source.by_ref().take(length as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

fn number(rest: &mut &[u8]) -> Result<u32> {
    let (bytes, tail) = rest.split_first_chunk().ok_or_else(malformed)?;
    *rest = tail;
    Ok(u32::from_le_bytes(*bytes))
}

fn field<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8]> {
    let length = number(rest)? as usize;
    rest.split_off(..length).ok_or_else(malformed)
}

fn text(bytes: &[u8]) -> Result<String> {
    str::from_utf8(bytes).map(str::to_owned).map_err(|_| damaged("it has text that is not UTF-8"))
}

fn malformed() -> Error {
    damaged("a record is malformed")
}

fn damaged(cause: &str) -> Error {
    Error::invalid("damaged_snapshot", format!("the snapshot is damaged: {cause}"))
}
