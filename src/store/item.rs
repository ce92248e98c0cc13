//! An item as it is stored.

use std::borrow::Cow;

use bytes::Bytes;

/// Names a descriptor within its collection. None is ever used again, so what items still hold of a
/// removed descriptor is never mistaken for a new one.
pub type DescriptorId = u32;

/// The id of the descriptor that every collection starts with.
pub const FIRST_DESCRIPTOR: DescriptorId = 0;

/// An item as it is searched.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Item {
    pub id: String,
    pub descriptors: Descriptors,
    /// The text of a JSON object.
    pub metadata: String,
    /// What is known of its file, as text that is opaque to the store. It may be empty.
    pub provenance: String,
    pub has_thumbnail: bool,
}

/// An item with its preview, which is present exactly when `item.has_thumbnail`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    pub item: Item,
    pub preview: Option<Preview>,
}

/// What is kept of a picture's pixels.
#[derive(Clone, Debug, PartialEq)]
pub struct Preview {
    pub thumbnail: Bytes,
    /// More of a picture whose thumbnail could not tell it from a lookalike. It may be empty.
    pub detail: Bytes,
}

impl Preview {
    pub fn size(&self) -> usize {
        self.thumbnail.len() + self.detail.len()
    }
}

/// The packed descriptors of one item, in order of their ids.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Descriptors(Vec<(DescriptorId, Vec<u32>)>);

/// Descriptors as the database and archives keep them.
pub(super) struct Encoded<'a> {
    /// Their count, then the id and length of each. Empty for the first descriptor alone.
    pub layout: Vec<u8>,
    pub words: Cow<'a, [u8]>,
}

impl Descriptors {
    pub fn get(&self, id: DescriptorId) -> Option<&[u32]> {
        self.iter().find(|&(own, _)| own == id).map(|(_, words)| words)
    }

    pub fn insert(&mut self, id: DescriptorId, words: Vec<u32>) {
        match self.0.binary_search_by_key(&id, |&(own, _)| own) {
            Ok(index) => self.0[index].1 = words,
            Err(index) => self.0.insert(index, (id, words)),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (DescriptorId, &[u32])> {
        self.0.iter().map(|(id, words)| (*id, &words[..]))
    }

    pub(super) fn encode(&self) -> Encoded<'_> {
        if let [(FIRST_DESCRIPTOR, words)] = &self.0[..] {
            return Encoded { layout: vec![], words: Cow::Borrowed(bytemuck::cast_slice(words)) };
        }
        let mut layout = vec![self.0.len() as u32];
        let mut all = vec![];
        for (id, words) in self.iter() {
            layout.extend([id, words.len() as u32]);
            all.extend_from_slice(bytemuck::cast_slice(words));
        }
        Encoded { layout: bytemuck::pod_collect_to_vec(&layout), words: Cow::Owned(all) }
    }

    /// Takes untrusted bytes.
    pub(super) fn decode(layout: &[u8], mut words: &[u8]) -> Option<Self> {
        const WORD: usize = size_of::<u32>();
        if !layout.len().is_multiple_of(WORD) || !words.len().is_multiple_of(WORD) {
            return None;
        }
        let layout: Vec<u32> = bytemuck::pod_collect_to_vec(layout);
        let Some((&count, entries)) = layout.split_first() else {
            return Some(Self(vec![(FIRST_DESCRIPTOR, bytemuck::pod_collect_to_vec(words))]));
        };
        let (entries, []) = entries.as_chunks::<2>() else { return None };
        if entries.len() != count as usize || !entries.is_sorted_by(|a, b| a[0] < b[0]) {
            return None;
        }
        let mut descriptors = Vec::with_capacity(entries.len());
        for &[id, length] in entries {
            let own = words.split_off(..length as usize * WORD)?;
            descriptors.push((id, bytemuck::pod_collect_to_vec(own)));
        }
        words.is_empty().then_some(Self(descriptors))
    }
}

impl FromIterator<(DescriptorId, Vec<u32>)> for Descriptors {
    fn from_iter<I: IntoIterator<Item = (DescriptorId, Vec<u32>)>>(entries: I) -> Self {
        let mut descriptors = Self::default();
        entries.into_iter().for_each(|(id, words)| descriptors.insert(id, words));
        descriptors
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_set_of_descriptors_comes_back_as_it_was() {
        let sets: [&[(u32, Vec<u32>)]; 5] = [
            &[],
            &[(0, vec![])],
            &[(0, vec![1, 2])],
            &[(7, vec![1, 2])],
            &[(3, vec![9]), (0, vec![]), (1, vec![4, 5, 6])],
        ];
        for set in sets {
            let descriptors: Descriptors = set.iter().cloned().collect();
            let Encoded { layout, words } = descriptors.encode();
            assert_eq!(Descriptors::decode(&layout, &words), Some(descriptors.clone()));
        }
    }

    #[test]
    fn a_layout_that_does_not_fit_its_words_is_refused() {
        let layouts: [&[u32]; 5] =
            [&[1, 0, 3], &[1, 0, 1], &[2, 0, 2], &[2, 4, 1, 4, 1], &[1, 0, u32::MAX]];
        for layout in layouts {
            assert_eq!(Descriptors::decode(bytemuck::cast_slice(layout), &[0; 8]), None);
        }
    }
}
