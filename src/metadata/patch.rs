//! Merge patches, as in RFC 7396, applied to the text so that the rest stays as it was written.

use indexmap::IndexMap;

use super::json::{Json, Member, Type};
use super::text::{Metadata, check_size};
use crate::error::Result;

/// The changes to make, or none for `null`, which clears everything.
#[derive(Clone, Debug)]
pub struct MergePatch(Option<Changes>);

/// By name, in the order in which they were written.
#[derive(Clone, Debug)]
struct Changes(IndexMap<String, Change>);

#[derive(Clone, Debug)]
struct Change {
    /// The name and the colon as the patch spells them, for a member that is new.
    before: String,
    action: Action,
}

#[derive(Clone, Debug)]
enum Action {
    Remove,
    Set(String),
    Merge(Changes),
}

impl MergePatch {
    /// Reads an object, within the limits of metadata, or `null`.
    pub fn parse(text: &str) -> Result<Self> {
        if text.trim() == "null" {
            return Ok(Self(None));
        }
        let text = Metadata::parse(text)?.into_text();
        Ok(Self(Some(Changes::read(Json::new(&text)))))
    }

    pub fn apply(&self, current: &str) -> Result<String> {
        let Some(changes) = &self.0 else { return Ok(Metadata::default().into_text()) };
        let mut merged = String::with_capacity(current.len());
        changes.write(Some(Json::new(current)), &mut merged);
        // The result is no deeper than its two sources, but it may be longer.
        check_size(&merged)?;
        Ok(merged)
    }
}

impl Changes {
    fn read(object: Json) -> Self {
        let change = |member: Member| {
            let action = match member.value.kind() {
                Type::Null => Action::Remove,
                Type::Object => Action::Merge(Self::read(member.value)),
                _ => Action::Set(member.value.text().into()),
            };
            (member.name.string().into_owned(), Change { before: member.before.into(), action })
        };
        Self(object.members().map(change).collect())
    }

    /// Writes `target` with the changes made. Anything but an object counts as an empty one.
    fn write(&self, target: Option<Json>, out: &mut String) {
        let members: Vec<Member> = target.into_iter().flat_map(Json::members).collect();
        let mut last_member_of_change = vec![None; self.0.len()];
        let mut change_of_member = Vec::with_capacity(members.len());
        for (position, member) in members.iter().enumerate() {
            let change = self.0.get_index_of(&*member.name.string());
            change_of_member.push(change);
            if let Some(change) = change {
                last_member_of_change[change] = Some(position);
            }
        }

        out.push('{');
        for (position, member) in members.iter().enumerate() {
            match change_of_member[position] {
                None => {
                    begin_member(member.before, out);
                    out.push_str(member.value.text());
                }
                Some(change) if self.0[change].action.is_removal() => continue,
                Some(change) if last_member_of_change[change] == Some(position) => {
                    self.0[change].action.write(member.before, Some(member.value), out);
                }
                // An earlier use of a repeated name would keep what the patch replaces.
                Some(_) => continue,
            }
            out.push_str(member.after);
        }
        for (change, member) in self.0.values().zip(last_member_of_change) {
            if member.is_none() {
                change.action.write(&change.before, None, out);
            }
        }
        out.push('}');
    }
}

impl Action {
    fn is_removal(&self) -> bool {
        matches!(self, Self::Remove)
    }

    fn write(&self, before: &str, current: Option<Json>, out: &mut String) {
        match self {
            Self::Remove => {}
            Self::Set(text) => {
                begin_member(before, out);
                out.push_str(text);
            }
            Self::Merge(changes) => {
                begin_member(before, out);
                changes.write(current, out);
            }
        }
    }
}

fn begin_member(before: &str, out: &mut String) {
    if !out.ends_with('{') {
        out.push(',');
    }
    out.push_str(before);
}
