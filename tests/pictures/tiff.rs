//! Valid TIFFs that few programs write.

use image::{GrayImage, Luma, Rgba, RgbaImage};
use lookalike::error::Kind;
use lookalike::extract::picture::decode;

use crate::samples::picture;
use crate::tiff_writer::Value::{Long, Short, Shorts};
use crate::tiff_writer::{TiffWriter, Value};

/// An uncompressed picture of one row.
fn row(mark: &[u8; 4], width: u32, fields: &[(u16, Value)], data: &[u8]) -> Vec<u8> {
    let mut tiff = TiffWriter::new(mark);
    let strip = [(273, Long(tiff.append(data))), (279, Long(data.len() as u32))];
    tiff.finish(&[&[(256, Long(width)), (257, Long(1))], fields, &strip].concat())
}

#[test]
fn bits_may_come_lowest_first() {
    let fields = [(258, Short(1)), (262, Short(0)), (266, Short(2))];
    let file = row(b"II*\0", 12, &fields, &[0b0000_0111, 0b0000_1000]);
    let shade = |x| if x < 3 || x == 11 { 0 } else { 255 };
    let expected = GrayImage::from_fn(12, 1, |x, _| Luma([shade(x)]));
    assert_eq!(decode(&file, 12).unwrap(), picture(expected));
}

#[test]
fn a_palette_may_have_alpha_and_values_of_eight_bits() {
    let expected = [[200, 10, 30, 255], [0, 90, 250, 128]];
    let expected = picture(RgbaImage::from_fn(2, 1, |x, _| Rgba(expected[x as usize])));
    for (mark, scale) in [(b"II*\0", 257), (b"MM\0*", 257), (b"II*\0", 1)] {
        let mut map = [0; 3 * 256];
        for (place, value) in
            [(7, 200), (256 + 7, 10), (512 + 7, 30), (256 + 9, 90), (512 + 9, 250)]
        {
            map[place] = value * scale;
        }
        let fields = [
            (258, Shorts(&[8, 8])),
            (262, Short(3)),
            (277, Short(2)),
            (320, Shorts(&map)),
            (338, Short(2)),
        ];
        assert_eq!(decode(&row(mark, 2, &fields, &[7, 255, 9, 128]), 2).unwrap(), expected);
    }
}

#[test]
fn what_is_valid_and_unread_is_named_and_not_called_damaged() {
    let cases: [(&[_], _); 4] = [
        (&[(258, Short(12)), (262, Short(1))], "12 bits"),
        (&[(258, Short(6)), (262, Short(1))], "6 bits"),
        (&[(258, Short(16)), (262, Short(3)), (320, Shorts(&[0; 3 << 16]))], "palettes"),
        (&[(258, Short(1)), (259, Short(3)), (262, Short(0))], "Fax3"),
    ];
    for (fields, cause) in cases {
        let error = decode(&row(b"II*\0", 4, fields, &[0; 8]), 4).unwrap_err();
        assert!(error.kind == Kind::Unsupported && error.message.contains(cause), "{error}");
    }
}
