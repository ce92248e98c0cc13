//! The groups to clean: the server's, or those of a file that someone has reviewed.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use crate::cli::input;
use crate::cli::items::Items;
use crate::copies::Match;

pub struct Plan {
    /// The loosest level at which a file counts as spare.
    pub level: Match,
    pub groups: Vec<Group>,
    /// A person has chosen the keepers.
    pub is_reviewed: bool,
}

#[derive(Deserialize)]
pub struct Group {
    pub keep: String,
    ids: Vec<String>,
}

/// The part of the answer of `duplicates` that a plan needs.
#[derive(Deserialize)]
struct Answer {
    r#match: Option<Match>,
    groups: Vec<Group>,
}

impl Group {
    pub fn others(&self) -> impl Iterator<Item = &String> {
        self.ids.iter().filter(|id| **id != self.keep)
    }
}

impl Plan {
    pub fn read(path: &Path, asked: Option<Match>) -> Result<Self> {
        let text = input::read_text(path)?;
        let answer: Answer = serde_json::from_str(&text).with_context(|| {
            format!(
                "{} is not a plan, which has `groups`, each with `keep` and `ids`",
                path.display()
            )
        })?;
        let level = asked.or(answer.r#match).unwrap_or(Match::Copy);
        ensure!(
            level != Match::Similar || asked.is_some(),
            "this plan is of similar files, which no comparison can confirm to be copies. If you \
             have looked at each of them, add --match similar"
        );
        Ok(Self { level, groups: answer.groups, is_reviewed: true })
    }

    pub async fn ask(
        Items { client, collection }: Items<'_>,
        asked: Option<Match>,
    ) -> Result<Self> {
        let level = asked.unwrap_or(Match::Copy);
        ensure!(
            matches!(level, Match::Identical | Match::Copy),
            "files that are not copies may each show something that the other lacks, so this level \
             needs a reviewed --plan. Make one in the console's Duplicates tab, or edit what \
             `lookalike duplicates --json` prints"
        );
        let request = client.collection(Method::POST, collection, &["duplicates"])?;
        let answer = client.long_call(request.json(&json!({"match": level}))).await?;
        let answer: Answer = serde_json::from_str(&answer)?;
        Ok(Self { level, groups: answer.groups, is_reviewed: false })
    }
}
