//! All that is known of one picture, decoded for comparing.

use std::sync::OnceLock;

use bytes::Bytes;

use super::symbol;
use crate::copies::pixels::fingerprint::Fingerprint;
use crate::copies::pixels::jpeg;
use crate::copies::pixels::margins;
use crate::copies::pixels::plane::{Extremes, Plane, Rect, WHOLE};
use crate::copies::upload::detail::Detail;
use crate::copies::upload::examine::{Examined, THUMBNAIL_SIDE, examine, side, thumbnail_sized};
use crate::copies::upload::print::Print;
use crate::copies::upload::provenance::Provenance;
use crate::error::{Error, Result};
use crate::extract::picture;

const NEARLY_BLACK: u8 = 6;

/// What a collection keeps of a picture.
pub struct Stored {
    pub thumbnail: Bytes,
    pub detail: Option<Bytes>,
    pub fingerprint: Option<Fingerprint>,
}

pub struct Evidence {
    pub provenance: Provenance,
    /// The planes of the thumbnail.
    pub luma: Plane,
    pub chroma: [Plane; 2],
    /// The one that it is stored under, which was made before its thumbnail was compressed.
    pub fingerprint: Option<Fingerprint>,
    /// The ways to take off its margins, the usual one first.
    pub framings: Vec<Framing>,
    /// Whether the thumbnail is too coarse to confirm a copy.
    pub has_print: bool,
    stored_detail: Option<Bytes>,
    detail: OnceLock<Option<Detail>>,
    is_symbol: OnceLock<bool>,
}

/// A box in a picture, and the fingerprint of what it holds.
pub struct Framing {
    pub content: Rect,
    pub fingerprint: Fingerprint,
}

impl Framing {
    fn new(luma: &Plane, content: Rect) -> Self {
        Self { content, fingerprint: Fingerprint::new(luma, content) }
    }
}

impl Evidence {
    /// `None` if the thumbnail cannot be read.
    pub fn stored(
        provenance: Provenance,
        Stored { thumbnail, detail, fingerprint }: &Stored,
    ) -> Option<Self> {
        let [luma, blue, red] = jpeg::decode_color(thumbnail)?;
        let is_thumbnail = luma.width.max(luma.height) <= THUMBNAIL_SIDE;
        let evidence = || Self::new(provenance, luma, [blue, red], detail.clone());
        is_thumbnail.then(|| Self { fingerprint: fingerprint.clone(), ..evidence() })
    }

    /// As it would be if the file were stored.
    pub fn of_upload(file: &[u8]) -> Result<Self> {
        let header = picture::header(file)?;
        let Examined { thumbnail, detail, provenance, fingerprint } =
            examine(file, &header, &picture::decode(file, side(&header))?)?;
        Self::stored(provenance, &Stored { thumbnail, detail, fingerprint: Some(fingerprint) })
            .ok_or_else(|| Error::internal("a new thumbnail cannot be read"))
    }

    /// With every pixel of the file as its detail.
    pub fn of_file(file: &[u8]) -> Result<Self> {
        let header = picture::header(file)?;
        let picture = picture::decode(file, header.size[0].max(header.size[1]))?;
        let small = thumbnail_sized(&picture);
        let provenance = examine(file, &header, &picture)?.provenance;
        let evidence = Self::new(provenance, Plane::luma(&small), Plane::chroma(&small), None);
        Ok(Self { detail: Some(Detail::new(&picture)).into(), ..evidence })
    }

    fn new(provenance: Provenance, luma: Plane, chroma: [Plane; 2], detail: Option<Bytes>) -> Self {
        let mut contents = margins::possible_contents(&luma);
        if !contents.contains(&WHOLE) {
            contents.push(WHOLE);
        }
        let has_print = match &provenance.findings {
            Some(findings) => findings.print,
            None => Print::of_compressed(&luma).is_possible(),
        };
        Self {
            framings: contents.into_iter().map(|content| Framing::new(&luma, content)).collect(),
            provenance,
            luma,
            chroma,
            has_print,
            fingerprint: None,
            stored_detail: detail,
            detail: OnceLock::new(),
            is_symbol: OnceLock::new(),
        }
    }

    /// The box inside its margins.
    pub fn content(&self) -> Rect {
        self.framings[0].content
    }

    /// The framing that also leaves out the bands that hold a caption.
    pub fn without_bands(&self) -> Framing {
        Framing::new(&self.luma, margins::content_between_bands(&self.luma))
    }

    /// Decoded when it is first needed.
    pub fn detail(&self) -> Option<&Detail> {
        self.detail.get_or_init(|| Detail::decode(self.stored_detail.as_ref()?)).as_ref()
    }

    pub fn finest_luma(&self) -> &Plane {
        self.detail().map_or(&self.luma, |detail| &detail.luma)
    }

    /// The file's size, or else the thumbnail's.
    pub fn size(&self) -> [usize; 2] {
        self.provenance.size().unwrap_or(self.luma.size())
    }

    /// Whether the file had print that was not kept.
    pub fn has_lost_print(&self) -> bool {
        let was_shrunk = self.luma.width.max(self.luma.height) == THUMBNAIL_SIDE;
        self.has_print && was_shrunk && self.detail().is_none()
    }

    /// Whether its file may hold what its pixels do not show: further frames, or values too low for
    /// eight bits, as in a mask or a depth map.
    pub fn hides_something(&self) -> bool {
        self.provenance.has(|it| it.frames) || Extremes::of(&self.luma.values).high <= NEARLY_BLACK
    }

    /// Whether it is a simple drawing, such as an arrow, which means something else when turned.
    pub fn is_symbol(&self) -> bool {
        let is_transparent = self.provenance.has(|it| it.transparent);
        *self
            .is_symbol
            .get_or_init(|| symbol::is_symbol(self.finest_luma(), self.content(), is_transparent))
    }

    /// The memory that it takes once its detail is decoded.
    pub fn bytes(&self) -> usize {
        let [width, height] = self.size();
        let planes = 1 + usize::from(self.provenance.has(|it| it.transparent));
        let decoded = planes * width.saturating_mul(height).min(jpeg::MAX_PIXELS);
        let detail = self.stored_detail.as_ref().map_or(0, |stored| stored.len() + decoded);
        size_of::<Self>() + 3 * self.luma.values.len() + detail
    }
}
