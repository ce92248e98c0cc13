//! The pictures in a HEIF container: where their data lies, and how they relate (ISO/IEC 23008-12).

use std::collections::BTreeMap;

use crate::error::{Error, Result};
use crate::extract::picture::errors::{cut_short, damaged};
use crate::extract::picture::formats::boxes::{Fields, Name};

/// Entries of a box can be empty, so its length does not bound their number.
const MAX_EXTENTS: usize = 1 << 17;

#[derive(Default)]
pub struct Item<'a> {
    pub kind: Name,
    pub properties: Vec<(Name, Fields<'a>)>,
    pub references: Vec<(Name, usize)>,
    /// The bytes that `extents` count in.
    source: &'a [u8],
    extents: Vec<(usize, usize)>,
}

impl<'a> Item<'a> {
    pub fn property(&self, wanted: &Name) -> Option<Fields<'a>> {
        self.properties.iter().find(|(name, _)| name == wanted).map(|(_, fields)| *fields)
    }

    pub fn referenced(&self, wanted: &'static Name) -> impl Iterator<Item = usize> {
        self.references.iter().filter(move |(name, _)| name == wanted).map(|(_, id)| *id)
    }

    pub fn size(&self) -> Result<[usize; 2]> {
        let mut fields =
            self.property(b"ispe").ok_or_else(|| damaged("a picture has no size"))?.skip(4)?;
        Ok([fields.number(4)?, fields.number(4)?])
    }

    pub fn data(&self) -> Result<Vec<u8>> {
        let mut data = Vec::new();
        for &(offset, length) in &self.extents {
            let mut rest = Fields(self.source).skip(offset)?;
            data.extend_from_slice(if length == 0 { rest.0 } else { rest.bytes(length)? });
            if data.len() > self.source.len() {
                return Err(damaged("a picture's data overlaps itself"));
            }
        }
        Ok(data)
    }
}

pub struct Items<'a> {
    items: BTreeMap<usize, Item<'a>>,
    primary: usize,
}

impl<'a> Items<'a> {
    pub fn parse(file: &'a [u8]) -> Result<Self> {
        let meta = match Fields(file).find(&[b"meta"]) {
            Some(meta) => meta.skip(4)?,
            None if Fields(file).find(&[b"moov"]).is_some() => {
                return Err(Error::unsupported(
                    "sequences with no still picture are not supported",
                ));
            }
            None => return Err(cut_short()),
        };
        let required = |name: &Name| {
            meta.find(&[name]).ok_or_else(|| damaged(format!("no `{}` box", name.escape_ascii())))
        };
        let mut pitm = required(b"pitm")?;
        let wide = pitm.version()?.0 > 0;
        let mut items = Self { items: BTreeMap::new(), primary: pitm.id(wide)? };
        items.read_kinds(required(b"iinf")?)?;
        items.read_locations(
            required(b"iloc")?,
            file,
            meta.find(&[b"idat"]).unwrap_or_default().0,
        )?;
        items.read_properties(required(b"iprp")?)?;
        if let Some(iref) = meta.find(&[b"iref"]) {
            items.read_references(iref)?;
        }
        Ok(items)
    }

    pub fn get(&self, id: usize) -> Result<&Item<'a>> {
        self.items.get(&id).ok_or_else(|| damaged(format!("item {id} is missing")))
    }

    pub fn primary(&self) -> Result<&Item<'a>> {
        self.get(self.primary)
    }

    /// The primary picture's alpha plane. Depth and gain maps are attached in the same way, under
    /// other names.
    pub fn alpha(&self) -> Option<&Item<'a>> {
        const NAMES: [&[u8]; 2] =
            [b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha", b"urn:mpeg:hevc:2015:auxid:1"];
        self.items.values().find(|item| {
            let name = item
                .property(b"auxC")
                .and_then(|fields| fields.0.get(4..)?.split(|&byte| byte == 0).next());
            name.is_some_and(|name| NAMES.contains(&name))
                && item.referenced(b"auxl").any(|id| id == self.primary)
        })
    }

    /// The EXIF data, from its TIFF header on.
    pub fn exif(&self) -> Option<Vec<u8>> {
        let data = self.items.values().find(|item| &item.kind == b"Exif")?.data().ok()?;
        let mut fields = Fields(&data);
        let header_offset = fields.number(4).ok()?;
        Some(fields.skip(header_offset).ok()?.0.to_vec())
    }

    fn read_kinds(&mut self, mut iinf: Fields) -> Result<()> {
        let wide = iinf.version()?.0 > 0;
        iinf.id(wide)?;
        for (_, mut entry) in iinf.boxes() {
            let wide = entry.version()?.0 > 2;
            let id = entry.id(wide)?;
            self.items.insert(id, Item { kind: entry.skip(2)?.name()?, ..Item::default() });
        }
        Ok(())
    }

    fn read_locations(&mut self, mut iloc: Fields, file: &'a [u8], idat: &'a [u8]) -> Result<()> {
        let version = iloc.version()?.0;
        let widths = iloc.number(2)?;
        let [offset_width, length_width, base_width, index_width] =
            [12, 8, 4, 0].map(|shift| widths >> shift & 15);
        let mut total = 0;
        for _ in 0..iloc.id(version > 1)? {
            let id = iloc.id(version > 1)?;
            let in_idat = version > 0 && iloc.number(2)? & 15 == 1;
            iloc.bytes(2)?;
            let base = iloc.number(base_width)?;
            let count = iloc.number(2)?;
            total += count;
            if total > MAX_EXTENTS {
                return Err(damaged("its data is in too many pieces"));
            }
            let mut extents = Vec::new();
            for _ in 0..count {
                iloc.bytes(if version > 0 { index_width } else { 0 })?;
                extents.push((
                    base.saturating_add(iloc.number(offset_width)?),
                    iloc.number(length_width)?,
                ));
            }
            if let Some(item) = self.items.get_mut(&id) {
                item.source = if in_idat { idat } else { file };
                item.extents = extents;
            }
        }
        Ok(())
    }

    fn read_properties(&mut self, iprp: Fields<'a>) -> Result<()> {
        let properties: Vec<_> = iprp.find(&[b"ipco"]).unwrap_or_default().boxes().collect();
        for (_, mut ipma) in iprp.boxes().filter(|(name, _)| name == b"ipma") {
            let (version, flags) = ipma.version()?;
            for _ in 0..ipma.number(4)? {
                let mut item = self.items.get_mut(&ipma.id(version > 0)?);
                for _ in 0..ipma.number(1)? {
                    let index = if flags & 1 == 1 {
                        ipma.number(2)? & 0x7fff
                    } else {
                        ipma.number(1)? & 0x7f
                    };
                    if let (Some(item), Some(property)) =
                        (&mut item, properties.get(index.wrapping_sub(1)))
                    {
                        item.properties.push(*property);
                    }
                }
            }
        }
        Ok(())
    }

    fn read_references(&mut self, mut iref: Fields) -> Result<()> {
        let wide = iref.version()?.0 > 0;
        for (name, mut reference) in iref.boxes() {
            let Some(item) = self.items.get_mut(&reference.id(wide)?) else { continue };
            for _ in 0..reference.number(2)? {
                item.references.push((name, reference.id(wide)?));
            }
        }
        Ok(())
    }
}
