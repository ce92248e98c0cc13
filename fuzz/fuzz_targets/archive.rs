//! The snapshot reader refuses a stream as invalid, or gives records that survive being written and
//! read again.
#![no_main]

use lookalike_fuzz::error;
use lookalike_fuzz::store::archive::{ArchiveReader, ArchiveWriter};
use lookalike_fuzz::store::item::Record;

fn read(stream: &[u8]) -> error::Result<(String, Vec<Record>)> {
    let mut reader = ArchiveReader::new(stream)?;
    let mut records = vec![];
    while let Some(chunk) = reader.next_chunk()? {
        records.extend(chunk);
    }
    Ok((reader.settings().to_owned(), records))
}

/// Reads the input as a format number and frames of a kind, a one-byte length and a payload, and
/// adds true checksums.
fn sealed(mut input: &[u8]) -> Vec<u8> {
    let mut stream = vec![];
    let mut checksum = crc32fast::Hasher::new();
    let mut seal = |part: Vec<u8>| {
        checksum.update(&part);
        stream.extend(part.into_iter().chain(checksum.clone().finalize().to_le_bytes()));
    };
    seal(
        [b"LOOKALIK", &[input.split_off_first().map_or(1, |format| *format), 0, 0, 0][..]].concat(),
    );
    while let [kind, length, rest @ ..] = input {
        let payload;
        (payload, input) = rest.split_at(rest.len().min(usize::from(*length)));
        seal([&[*kind, payload.len() as u8, 0, 0, 0], payload].concat());
    }
    stream
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let sealed = sealed(input);
    for stream in [input, &sealed, &[&sealed[..16], input].concat()] {
        match read(stream) {
            Err(error) => assert_eq!(error.kind, error::Kind::Invalid, "{error}"),
            Ok((settings, records)) => {
                let mut writer = ArchiveWriter::new(vec![], &settings).unwrap();
                writer.write(&records).unwrap();
                assert_eq!(read(&writer.finish().unwrap()).unwrap(), (settings, records));
                assert!(read(&stream[..stream.len() - 1]).is_err());
            }
        }
    }
});
