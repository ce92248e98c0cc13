//! JPEG XL, still or animated.

use jxl_oxide::frame::Encoding;
use jxl_oxide::{
    AllocTracker, AuxBoxData, CropInfo, EnumColourEncoding, ExtraChannelType, InitializeResult,
    JxlImage, JxlThreadPool, RenderingIntent,
};

use super::decoder::Decoder;
use super::image_crate::size_of_u32;
use crate::error::{Error, Result};
use crate::extract::picture::canvas::{Canvas, Layout, Presentation};
use crate::extract::picture::color::Model;
use crate::extract::picture::errors::{cut_short, damaged};
use crate::extract::picture::header::{Description, time_taken};
use crate::extract::picture::resample::Alpha;
use crate::extract::picture::{Picture, animation, limits};

/// The decoder works in several planes of floats, so a large picture is rendered in bands of about
/// this many pixels.
const BAND_PIXELS: usize = 8 << 20;
const BYTES_PER_BAND_PIXEL: usize = 40;
/// Filters reach into the groups above and below a band, which are then decoded whole.
const BAND_MARGIN: usize = 512;
/// For the headers, and for what a small picture's reference frames and padding add.
const BASE_BYTES: usize = 32 << 20;

pub const DECODER: Decoder = Decoder { describe, decode };

fn describe(bytes: &[u8]) -> Result<Description> {
    let image = open(bytes, allowance(bytes))?;
    let taken = match image.aux_boxes().first_exif() {
        Ok(AuxBoxData::Data(exif)) => {
            exif.payload().get(exif.tiff_header_offset() as usize..).and_then(time_taken)
        }
        _ => None,
    };
    Ok(Description { size: size_of_u32((image.width(), image.height())), taken })
}

fn decode(bytes: &[u8], sides: &[usize]) -> Result<Vec<Picture>> {
    let allowance = allowance(bytes);
    let mut image = open(bytes, allowance.clone())?;
    let size = size_of_u32((image.width(), image.height()));
    let Plan { band_height, need } = plan(&image, size);
    let _held = limits::admit(size, sides, |_| need + BASE_BYTES + 2 * bytes.len())?;
    allowance.expand_limit(need);

    // Lossy pictures, and those that name their colour space, the decoder converts itself.
    let icc = image
        .original_icc()
        .filter(|_| !image.image_header().metadata.xyb_encoded)
        .map(<[u8]>::to_vec);
    if icc.is_none() {
        let srgb = if image.pixel_format().is_grayscale() {
            EnumColourEncoding::gray_srgb
        } else {
            EnumColourEncoding::srgb
        };
        image.request_color_encoding(srgb(RenderingIntent::Relative));
    }
    let layout = layout(&image);
    let frames = (0..image.num_loaded_keyframes()).map(|frame| {
        let mut canvas = Canvas::new(size, layout, sides);
        let mut row = vec![0u8; size[0] * layout.channels()];
        for top in (0..size[1]).step_by(band_height) {
            let height = band_height.min(size[1] - top);
            if height < size[1] {
                image.set_image_region(CropInfo {
                    left: 0,
                    top: top as u32,
                    width: size[0] as u32,
                    height: height as u32,
                });
            }
            let render = image.render_frame(frame).map_err(error)?;
            let mut rows = if layout.alpha == Alpha::None {
                render.stream_no_alpha()
            } else {
                render.stream()
            };
            for _ in 0..height {
                rows.write_to_buffer(&mut row);
                if layout.model == Model::Cmyk {
                    row.iter_mut().for_each(|ink| *ink = !*ink);
                }
                canvas.push(&row);
            }
        }
        Ok(canvas.finish(Presentation::new(icc.as_deref(), None)))
    });
    animation::representative(size, frames)
}

/// The decoder counts its own allocations, and fails rather than pass what was reserved.
fn allowance(bytes: &[u8]) -> AllocTracker {
    AllocTracker::with_limit(BASE_BYTES + 2 * bytes.len())
}

fn open(bytes: &[u8], allowance: AllocTracker) -> Result<JxlImage> {
    let mut header =
        JxlImage::builder().pool(JxlThreadPool::none()).alloc_tracker(allowance).build_uninit();
    header.feed_bytes(bytes).map_err(error)?;
    match header.try_init().map_err(error)? {
        InitializeResult::Initialized(image) => {
            limits::check(size_of_u32((image.width(), image.height())))?;
            if image.is_loading_done() { Ok(image) } else { Err(cut_short()) }
        }
        InitializeResult::NeedMoreData(_) => Err(cut_short()),
    }
}

struct Plan {
    /// The rows to render at a time.
    band_height: usize,
    /// The bytes that takes.
    need: usize,
}

fn plan(image: &JxlImage, [width, height]: [usize; 2]) -> Plan {
    let metadata = &image.image_header().metadata;
    let modular = image.frame_header(0).is_some_and(|frame| frame.encoding == Encoding::Modular);
    // Modular channels (lossless colour, and any alpha) are held whole and twice, whichever part is
    // rendered.
    let whole_channels = metadata.ec_info.len() + if modular { 3 } else { 0 };
    let whole =
        width * height * whole_channels * if metadata.modular_16bit_buffers { 4 } else { 8 };
    let band_height = (BAND_PIXELS / width).min(height);
    let band = width * (band_height + BAND_MARGIN).min(height) * BYTES_PER_BAND_PIXEL;
    Plan { band_height, need: whole + band }
}

fn layout(image: &JxlImage) -> Layout {
    let format = image.pixel_format();
    if format.has_black() {
        return Layout::opaque(Model::Cmyk);
    }
    let alpha = image.image_header().metadata.ec_info.iter().find_map(|channel| match channel.ty {
        ExtraChannelType::Alpha { alpha_associated: true } => Some(Alpha::Premultiplied),
        ExtraChannelType::Alpha { .. } => Some(Alpha::Straight),
        _ => None,
    });
    Layout {
        model: if format.is_grayscale() { Model::Grey } else { Model::Rgb },
        alpha: alpha.unwrap_or(Alpha::None),
    }
}

fn error(error: Box<dyn std::error::Error + Send + Sync>) -> Error {
    // The crate does not export the type of this error.
    if error.to_string().contains("failed to allocate") {
        return Error::too_large(format!(
            "its layers need more than the limit of {BYTES_PER_BAND_PIXEL} bytes of memory a pixel"
        ));
    }
    damaged(error)
}
