//! The metric access methods of Skopal's tutorial, beside the pivot table. They rest on the
//! triangle inequality alone.
//!
//! Each has a file of its own. They share `span` (distances with their rounding margins), `ruler`
//! (measuring while building), `partition` (cells around seeds) and `frontier` (the search queue).
//! Segments never change, so every structure is bulk-loaded.

mod d_file;
mod d_index;
mod frontier;
mod gnat;
mod m_index;
mod m_tree;
mod partition;
mod ruler;
mod span;

use std::io::{self, Write};
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use self::ruler::{Frame, Ruler};
use super::column::Column;
use super::method::{Earlier, Method, Model, Structure};
use crate::space::{Operand, Space};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Design {
    /// With pivots, it is the PM-tree.
    MTree,
    Gnat,
    DIndex,
    MIndex,
    DFile,
}

#[derive(Clone, Copy)]
pub struct MetricMethod {
    pub design: Design,
    /// How many global pivots it has, if any.
    pub pivots: usize,
}

#[derive(Serialize, Deserialize)]
struct MetricModel {
    design: Design,
    frame: Arc<Frame>,
}

impl Method for MetricMethod {
    fn learns(&self) -> bool {
        self.pivots > 0
    }

    fn merges_by_copying(&self) -> bool {
        false
    }

    fn train(&self, space: &dyn Space, sample: &[Operand]) -> Option<Arc<dyn Model>> {
        let frame = Arc::new(Frame::train(space, self.pivots, sample)?);
        Some(Arc::new(MetricModel { design: self.design, frame }))
    }

    fn load(&self, _space: &dyn Space, bytes: &[u8]) -> Option<Arc<dyn Model>> {
        Some(Arc::new(postcard::from_bytes::<MetricModel>(bytes).ok()?))
    }
}

impl Model for MetricModel {
    fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("a model has only numbers")
    }

    fn anonymous_bytes(&self) -> usize {
        self.frame.pivots.iter().map(|pivot| pivot.heap_bytes()).sum()
    }

    fn bytes_per_row(&self) -> usize {
        (2 + self.frame.pivots.len()) * size_of::<span::Span>()
    }

    fn write(
        &self,
        space: &dyn Space,
        column: Column,
        _: Earlier,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let ruler = Ruler { space, column, frame: &self.frame };
        match self.design {
            Design::MTree => m_tree::write(&ruler, out),
            Design::Gnat => gnat::write(&ruler, out),
            Design::DIndex => d_index::write(&ruler, out),
            Design::MIndex => m_index::write(&ruler, out),
            Design::DFile => Ok(()),
        }
    }

    fn open(self: Arc<Self>, rows: usize, mut bytes: Bytes) -> Option<Arc<dyn Structure>> {
        let frame = self.frame.clone();
        let bytes = &mut bytes;
        Some(match self.design {
            Design::MTree => Arc::new(m_tree::MTree::open(frame, bytes)?),
            Design::Gnat => Arc::new(gnat::Gnat::open(frame, bytes)?),
            Design::DIndex => Arc::new(d_index::DIndex::open(frame, bytes)?),
            Design::MIndex => Arc::new(m_index::MIndex::open(frame, bytes)?),
            Design::DFile => Arc::new(d_file::DFile::new(frame, rows)),
        })
    }
}
