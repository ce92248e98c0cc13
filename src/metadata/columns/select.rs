//! Answers a filter for one segment. It first looks every condition up, which tells how many rows
//! each has. Only if none of a conjunction has few does it work on a bit for each row.

use std::collections::HashMap;
use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::cache::{Columns, Room, Weighed};
use super::column::Column;
use super::documents::Source;
use super::found::Found;
use super::ledger::Name;
use super::selection::Selection;
use crate::error::Result;
use crate::metadata::filter::{Condition, Node};
use crate::metadata::path::Path;
use crate::metadata::value::digest;

/// Reading one row's metadata takes about as long as setting the bits of this many.
const BITS_A_READ: usize = 512;
/// So many rows are few in a segment of any size.
const ALWAYS_FEW: usize = 8;

enum Plan<'a> {
    /// Exactly these rows, which are few and ascending.
    Few(Vec<u32>),
    Found(Found),
    Exists(&'a Path),
    /// There is no room for a column, so each row is read.
    Scan(&'a Condition),
    All(Vec<Self>),
    Any(Vec<Self>),
    Not(Box<Self>),
}

impl Plan<'_> {
    fn listed(&self) -> Option<&[u32]> {
        match self {
            Self::Few(rows) => Some(rows),
            _ => None,
        }
    }
}

/// The rows that have a field.
struct Presence(FixedBitSet);

struct Selector<'a> {
    columns: &'a Columns,
    source: Source<'a>,
    few: usize,
    /// The cache is asked once for each, since it would take a second request for a sign of need.
    asked_for: HashMap<Name, Option<Arc<Column>>>,
}

pub fn select(columns: &Columns, source: Source, root: &Node) -> Result<Selection> {
    let few = (source.documents.count() / BITS_A_READ).max(ALWAYS_FEW);
    let mut selector = Selector { columns, source, few, asked_for: HashMap::new() };
    Ok(match selector.plan(root)? {
        Plan::Few(rows) => Selection::from_list(rows),
        plan => Selection::from_bits(selector.bits(&plan)?, few),
    })
}

impl Selector<'_> {
    fn plan<'n>(&mut self, node: &'n Node) -> Result<Plan<'n>> {
        self.source.cancel.check()?;
        Ok(match node {
            Node::All(nodes) => self.plan_all(nodes)?,
            Node::Any(nodes) => self.plan_any(nodes)?,
            Node::Not(node) => Plan::Not(Box::new(self.plan(node)?)),
            Node::Exists(path) => Plan::Exists(path),
            Node::Condition(condition) => match self.find(condition)? {
                Some(found) => self.listed_if_few(found),
                None => Plan::Scan(condition),
            },
        })
    }

    fn plan_all<'n>(&mut self, nodes: &'n [Node]) -> Result<Plan<'n>> {
        let mut plans = vec![];
        for (index, node) in nodes.iter().enumerate() {
            let mut plan = self.plan(node)?;
            if let Plan::Found(mut found) = plan {
                plans.retain(
                    |earlier| !matches!(earlier, Plan::Found(other) if found.try_intersect(other)),
                );
                plan = self.listed_if_few(found);
            }
            if let Plan::Few(candidates) = plan {
                let others = nodes[..index].iter().chain(&nodes[index + 1..]);
                let passes = |id: &str, metadata: &str| {
                    others.clone().all(|node| node.matches(id, metadata))
                };
                let mut rows = vec![];
                let candidates = candidates.into_iter().map(|row| row as usize);
                self.source.matching(candidates, passes, |row| rows.push(row as u32))?;
                return Ok(Plan::Few(rows));
            }
            plans.push(plan);
        }
        Ok(Plan::All(plans))
    }

    fn plan_any<'n>(&mut self, nodes: &'n [Node]) -> Result<Plan<'n>> {
        let mut plans: Vec<Plan> =
            nodes.iter().map(|node| self.plan(node)).collect::<Result<_>>()?;
        plans.retain(|plan| !plan.listed().is_some_and(<[u32]>::is_empty));
        let lists: Option<Vec<&[u32]>> = plans.iter().map(Plan::listed).collect();
        Ok(match lists.map(|lists| lists.concat()) {
            Some(rows) if rows.len() <= self.few => few(rows),
            _ => <[Plan; 1]>::try_from(plans).map_or_else(Plan::Any, |[only]| only),
        })
    }

    fn listed_if_few<'n>(&self, found: Found) -> Plan<'n> {
        if found.most_rows() <= self.few { few(found.list()) } else { Plan::Found(found) }
    }

    /// `None` if the condition's column is not to be had.
    fn find(&mut self, condition: &Condition) -> Result<Option<Found>> {
        let Condition { path, reading, test } = condition;
        if path.is_id() {
            return Found::in_ids(self.source, test).map(Some);
        }
        let name = self.columns.name::<Column>(digest(format!("{reading:?} {path}").as_bytes()));
        if !self.asked_for.contains_key(&name) {
            let build = |room: &mut Room| Column::build(self.source, path, *reading, room);
            let column = self.columns.cache.get_or_build(name, build)?;
            self.asked_for.insert(name, column);
        }
        let column = self.asked_for[&name].clone();
        column.map(|column| Found::in_column(self.source, test, column)).transpose()
    }

    fn bits(&self, plan: &Plan) -> Result<FixedBitSet> {
        self.source.cancel.check()?;
        let mut bits = FixedBitSet::with_capacity(self.source.documents.count());
        match plan {
            Plan::Few(rows) => bits.extend(rows.iter().map(|&row| row as usize)),
            Plan::Found(found) => found.add_to(&mut bits),
            Plan::Exists(path) => bits.union_with(&self.presence(path)?.0),
            Plan::Scan(condition) => {
                bits = self.scan(|id, metadata| condition.matches(id, metadata))?
            }
            Plan::All(plans) => bits = self.bits_of_all(plans)?,
            Plan::Any(plans) => {
                for plan in plans {
                    bits.union_with(&self.bits(plan)?);
                }
            }
            Plan::Not(plan) => {
                bits = self.bits(plan)?;
                bits.toggle_range(..);
            }
        }
        Ok(bits)
    }

    /// Conditions without a column are tested together, on the rows that the others leave.
    fn bits_of_all(&self, plans: &[Plan]) -> Result<FixedBitSet> {
        let mut bits = FixedBitSet::with_capacity(self.source.documents.count());
        bits.insert_range(..);
        let mut unindexed = vec![];
        for plan in plans {
            match plan {
                Plan::Scan(condition) => unindexed.push(condition),
                _ => bits.intersect_with(&self.bits(plan)?),
            }
        }
        if !unindexed.is_empty() {
            let fails = |id: &str, metadata: &str| {
                !unindexed.iter().all(|condition| condition.matches(id, metadata))
            };
            self.source.matching(bits.clone().ones(), fails, |row| bits.remove(row))?;
        }
        Ok(bits)
    }

    fn presence(&self, path: &Path) -> Result<Arc<Presence>> {
        let name = self.columns.name::<Presence>(digest(path.to_string().as_bytes()));
        if let Some(presence) = self.columns.cache.get(name) {
            return Ok(presence);
        }
        let exists = Node::Exists(path.clone());
        let bits = self.scan(|id, metadata| exists.matches(id, metadata))?;
        let bytes = size_of_val(bits.as_slice());
        Ok(self.columns.cache.keep(name, Weighed { value: Presence(bits), bytes }))
    }

    fn scan(&self, test: impl Fn(&str, &str) -> bool) -> Result<FixedBitSet> {
        let mut bits = FixedBitSet::with_capacity(self.source.documents.count());
        self.source.matching(0..bits.len(), test, |row| bits.insert(row))?;
        Ok(bits)
    }
}

fn few<'n>(mut rows: Vec<u32>) -> Plan<'n> {
    rows.sort_unstable();
    rows.dedup();
    Plan::Few(rows)
}
