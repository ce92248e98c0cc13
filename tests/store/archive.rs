use std::io::{self, Read};

use lookalike::error::{Error, Kind, Result};
use lookalike::store::Record;
use lookalike::store::archive::{ArchiveReader, ArchiveWriter};

use crate::harness::record;

fn write(records: &[Record]) -> Vec<u8> {
    let mut writer = ArchiveWriter::new(Vec::new(), "{\"é\": 1}").unwrap();
    records.chunks(700).for_each(|chunk| writer.write(chunk).unwrap());
    writer.finish().unwrap()
}

fn read(source: impl Read) -> Result<Vec<Record>> {
    let mut reader = ArchiveReader::new(source)?;
    let mut records = Vec::new();
    while let Some(chunk) = reader.next_chunk()? {
        records.extend(chunk);
    }
    assert_eq!(reader.next_chunk()?, None);
    Ok(records)
}

fn small() -> Vec<Record> {
    vec![record("B", 0, None), record("a", 3, Some(0)), record("é", 5, Some(9))]
}

fn many() -> Vec<Record> {
    (0..9000).map(|n| record(&format!("{n:04}"), 1, None)).collect()
}

fn assert_damaged(bytes: &[u8]) {
    let error = read(bytes).unwrap_err();
    assert_eq!((error.kind, error.code), (Kind::Invalid, "damaged_snapshot"));
}

/// The header and then each frame, with their checksums.
fn parts(bytes: &[u8]) -> Vec<&[u8]> {
    let (header, mut rest) = bytes.split_at(16);
    let mut parts = vec![header];
    while !rest.is_empty() {
        let length = u32::from_le_bytes(rest[1..5].try_into().unwrap()) as usize;
        parts.push(rest.split_off(..length + 9).unwrap());
    }
    parts
}

/// Joins parts under correct checksums.
fn reseal(parts: &[&[u8]]) -> Vec<u8> {
    let (mut bytes, mut checksum) = (Vec::new(), crc32fast::Hasher::new());
    for part in parts {
        let body = &part[..part.len() - 4];
        checksum.update(body);
        bytes.extend([body, &checksum.clone().finalize().to_le_bytes()].concat());
    }
    bytes
}

#[test]
fn records_come_back_as_written() {
    let large = (0..6).map(|n| record(&n.to_string(), 900_000, Some(400_000))).collect();
    for records in [Vec::new(), small(), many(), large] {
        let bytes = write(&records);
        assert_eq!(ArchiveReader::new(&*bytes).unwrap().settings(), "{\"é\": 1}");
        assert!(read(&*bytes).unwrap() == records);
    }
}

#[test]
fn every_cut_changed_byte_and_addition_is_refused() {
    let bytes = write(&small());
    for offset in 0..bytes.len() {
        assert_damaged(&bytes[..offset]);
        for flip in 1..=255 {
            let mut changed = bytes.clone();
            changed[offset] ^= flip;
            assert_damaged(&changed);
        }
    }
    assert_damaged(&[&bytes[..], b"\0"].concat());
}

#[test]
fn missing_repeated_and_reordered_chunks_are_refused_even_when_resealed() {
    let bytes = write(&many());
    let parts = parts(&bytes);
    assert_eq!((parts.len(), &reseal(&parts)), (6, &bytes));
    for order in [
        &[0, 1, 2, 4, 5][..],
        &[0, 1, 3, 2, 4, 5],
        &[0, 1, 2, 2, 4, 5],
        &[0, 2, 3, 4, 5],
        &[0, 1, 2, 3, 4],
    ] {
        let picked: Vec<_> = order.iter().map(|&index| parts[index]).collect();
        assert_damaged(&picked.concat());
        assert_damaged(&reseal(&picked));
    }
}

#[test]
fn malformed_records_under_good_checksums_are_refused_or_read_faithfully() {
    let bytes = write(&small());
    let mut parts: Vec<_> = parts(&bytes).into_iter().map(<[u8]>::to_vec).collect();
    for offset in 5..parts[2].len() - 4 {
        for flip in [1, 2, 0x80, 0xff] {
            parts[2][offset] ^= flip;
            let changed = reseal(&parts.iter().map(Vec::as_slice).collect::<Vec<_>>());
            match read(&*changed) {
                Ok(records) => assert_eq!(write(&records), changed),
                Err(error) => assert_eq!(error.code, "damaged_snapshot"),
            }
            parts[2][offset] ^= flip;
        }
    }
}

#[test]
fn a_newer_format_is_named() {
    let error = read(&*reseal(&[b"LOOKALIK\x09\0\0\0...."])).unwrap_err();
    assert_eq!(error.code, "newer_format");
    assert!(error.message.contains("format 9"));
}

#[test]
fn errors_of_the_source_pass_through() {
    struct Failing;
    impl Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other(Error::new(Kind::Timeout, "timeout", "too slow")))
        }
    }
    let bytes = write(&small());
    for offset in 0..=bytes.len() {
        assert_eq!(read(bytes[..offset].chain(Failing)).unwrap_err().kind, Kind::Timeout);
    }
}

#[test]
fn the_writer_refuses_what_the_reader_would() {
    let writer = || ArchiveWriter::new(Vec::new(), "{}").unwrap();
    assert!(writer().write(&[record("b", 1, None), record("a", 1, None)]).is_err());
    assert_eq!(writer().write(&[record("a", 4 << 20, None)]).unwrap_err().kind, Kind::TooLarge);
}
