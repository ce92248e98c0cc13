//! Random values and filters as trees, with their plain meaning. They reach the code under test
//! only as text, in random spellings.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use fastrand::Rng;
use itertools::Itertools;
use jiff::Timestamp;

const NAMES: [&str; 4] = ["a", "b", "é\"", "a.b"];
const LONG: i128 = 12_345_678_901_234_567_890_123_000;
const THOUSANDTHS: [i128; 10] = [0, 1, -1, 1000, -1000, 19_900, 100_000, LONG, LONG + 1000, -LONG];
const TEXTS: [&str; 16] = [
    "",
    "red",
    "Red shoe",
    "RÉD",
    "réd\\\"}],",
    "https://example.org/1",
    "https://example.org/10",
    "https://example.org/2",
    "2024-05-02",
    "2024-05-02T01:00:00",
    "2024-02-30T00:00:00Z",
    "2024-05-02T00:00:00Z",
    "2024-05-02T02:00:00.000+02:00",
    "2024-05-01T23:30:00-05:00",
    "2024-05-02T00:00:00.500Z",
    "2024-05-02t00:00:00.05z",
];

#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Bool(bool),
    Thousandths(i128),
    Text(String),
    Array(Vec<Value>),
    Object(BTreeMap<String, Value>),
}

pub enum Rule {
    All(Vec<Rule>),
    Any(Vec<Rule>),
    Not(Box<Rule>),
    Field(String, Vec<(&'static str, Value)>),
}

pub fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

pub fn path(random: &mut Rng) -> String {
    (0..pick(random, &[1, 1, 1, 2, 2, 3])).map(|_| pick(random, &NAMES[..3])).join(".")
}

impl Value {
    pub fn object(random: &mut Rng, depth: usize) -> Self {
        let member = |random: &mut Rng| (pick(random, &NAMES).into(), Self::any(random, depth));
        Self::Object((0..random.usize(..5)).map(|_| member(random)).collect())
    }

    fn any(random: &mut Rng, depth: usize) -> Self {
        match random.usize(..if depth == 0 { 6 } else { 10 }) {
            0 => Self::Null,
            1 => Self::Bool(random.bool()),
            2..6 => Self::ordered(random),
            6..8 => Self::array(random, depth - 1),
            _ => Self::object(random, depth - 1),
        }
    }

    fn array(random: &mut Rng, depth: usize) -> Self {
        Self::Array((0..random.usize(..4)).map(|_| Self::any(random, depth)).collect())
    }

    fn ordered(random: &mut Rng) -> Self {
        match random.usize(..5) {
            0 => Self::Thousandths(pick(random, &THOUSANDTHS)),
            1 => Self::Thousandths(random.i128(-40..40) * 250),
            _ => Self::Text(pick(random, &TEXTS).into()),
        }
    }

    pub fn spell(&self, random: &mut Rng) -> String {
        let text = match self {
            Self::Null => "null".into(),
            Self::Bool(value) => value.to_string(),
            Self::Thousandths(number) => spell_number(*number, random),
            Self::Text(text) => spell_text(text, random),
            Self::Array(values) => {
                format!("[{} ]", values.iter().map(|v| v.spell(random)).join(","))
            }
            Self::Object(members) => {
                let mut members: Vec<_> = members.iter().collect();
                random.shuffle(&mut members);
                let mut written = vec![];
                for (name, value) in members {
                    if random.usize(..10) == 0 {
                        written.push(format!(r#"{}:{{"a":"shadowed"}}"#, spell_text(name, random)));
                    }
                    written.push(format!("{} :{}", spell_text(name, random), value.spell(random)));
                }
                format!("{{{}}}", written.join(", "))
            }
        };
        let spaces = ["", "", " ", "\t "];
        format!("{}{text}{}", pick(random, &spaces), pick(random, &spaces))
    }

    pub fn at(&self, path: &str) -> Vec<Self> {
        let (name, rest) = path.split_once('.').unwrap_or((path, ""));
        match self {
            _ if path.is_empty() => vec![self.clone()],
            Self::Array(values) => values.iter().flat_map(|value| value.at(path)).collect(),
            Self::Object(members) => members.get(name).map_or(vec![], |value| value.at(rest)),
            _ => vec![],
        }
    }

    /// What a caller who may see `paths` is shown of this value.
    pub fn visible(&self, paths: &[Vec<&str>]) -> Option<Self> {
        let member = |(name, value): (&String, &Self)| {
            let below = paths.iter().filter(|path| path[0] == name).map(|path| path[1..].to_vec());
            Some((name.clone(), value.visible(&below.collect_vec())?))
        };
        match self {
            _ if paths.iter().any(Vec::is_empty) => Some(self.clone()),
            Self::Array(values) => {
                let values = values.iter().filter_map(|value| value.visible(paths)).collect_vec();
                (!values.is_empty()).then_some(Self::Array(values))
            }
            Self::Object(members) => {
                let members: BTreeMap<_, _> = members.iter().filter_map(member).collect();
                (!members.is_empty()).then_some(Self::Object(members))
            }
            _ => None,
        }
    }

    fn order(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Thousandths(a), Self::Thousandths(b)) => Some(a.cmp(b)),
            (Self::Text(a), Self::Text(b)) => match (a.parse::<Timestamp>(), b.parse()) {
                (Ok(a), Ok(b)) => Some(a.cmp(&b)),
                _ => Some(a.cmp(b)),
            },
            _ => None,
        }
    }

    fn satisfies(&self, operator: &str, operand: &Self) -> bool {
        let order = self.order(operand);
        let itself = match (operator, self, operand) {
            ("$eq", ..) => self == operand,
            ("$in", _, Self::Array(values)) => values.contains(self),
            ("$gt", ..) => order.is_some_and(Ordering::is_gt),
            ("$gte", ..) => order.is_some_and(Ordering::is_ge),
            ("$lt", ..) => order.is_some_and(Ordering::is_lt),
            ("$lte", ..) => order.is_some_and(Ordering::is_le),
            ("$prefix", Self::Text(text), Self::Text(part)) => text.starts_with(part),
            ("$contains", Self::Text(text), Self::Text(part)) => {
                text.to_lowercase().contains(&part.to_lowercase())
            }
            _ => false,
        };
        itself
            || matches!(self, Self::Array(all) if all.iter().any(|v| v.satisfies(operator, operand)))
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Array(a), Self::Array(b)) => a == b,
            (Self::Object(a), Self::Object(b)) => a == b,
            _ => self.order(other) == Some(Ordering::Equal),
        }
    }
}

fn spell_number(thousandths: i128, random: &mut Rng) -> String {
    let sign = if thousandths < 0 || (thousandths == 0 && random.bool()) { "-" } else { "" };
    let size = thousandths.abs();
    match random.usize(..4) {
        0 if size % 1000 == 0 => format!("{sign}{}", size / 1000),
        1 => format!("{sign}{size}e-3"),
        2 => format!("{sign}0.{size:030}E+27"),
        _ => format!("{sign}{}.{:03}", size / 1000, size % 1000),
    }
}

fn spell_text(text: &str, random: &mut Rng) -> String {
    let spell = |letter: char| match letter {
        _ if random.usize(..20) == 0 => format!("\\u{:04x}", letter as u32),
        '"' | '\\' => format!("\\{letter}"),
        _ => letter.into(),
    };
    format!("\"{}\"", text.chars().map(spell).join(""))
}

impl Rule {
    pub fn any(random: &mut Rng, depth: usize) -> Self {
        let several = |random: &mut Rng| {
            (0..random.usize(1..4)).map(|_| Self::any(random, depth - 1)).collect()
        };
        match random.usize(..if depth == 0 { 5 } else { 10 }) {
            0 => Self::field("$id".into(), random),
            1..5 => Self::field(path(random), random),
            5..7 => Self::All(several(random)),
            7..9 => Self::Any(several(random)),
            _ => Self::Not(Box::new(Self::any(random, depth - 1))),
        }
    }

    fn field(path: String, random: &mut Rng) -> Self {
        let mut operators =
            "$eq $ne $in $nin $gt $gte $lt $lte $exists $prefix $contains".split(' ').collect_vec();
        random.shuffle(&mut operators);
        operators.truncate(random.usize(1..3));
        let id = |random: &mut Rng| Value::Text(format!("{:06}", random.usize(..150)));
        let operand = |operator, random: &mut Rng| match operator {
            "$exists" => Value::Bool(random.bool()),
            "$prefix" | "$contains" => {
                Value::Text(pick(random, &["", "red", "éD", "2024-05-02", "00001", "/1"]).into())
            }
            "$in" | "$nin" if path == "$id" => {
                Value::Array((0..random.usize(..30)).map(|_| id(random)).collect())
            }
            _ if path == "$id" => id(random),
            "$in" | "$nin" => Value::array(random, 1),
            "$eq" | "$ne" => Value::any(random, 1),
            _ => Value::ordered(random),
        };
        let tests = operators.into_iter().map(|name| (name, operand(name, random))).collect();
        Self::Field(path, tests)
    }

    pub fn spell(&self, random: &mut Rng) -> String {
        let mut list = |rules: &[Self]| rules.iter().map(|rule| rule.spell(random)).join(",");
        match self {
            Self::All(rules) => format!(r#"{{"$and":[{}]}}"#, list(rules)),
            Self::Any(rules) => format!(r#"{{"$or":[{}]}}"#, list(rules)),
            Self::Not(rule) => format!(r#"{{"$not":{}}}"#, rule.spell(random)),
            Self::Field(path, tests) => {
                let tests = tests.iter().map(|(name, value)| (name.to_string(), value.clone()));
                let tests = Value::Object(tests.collect()).spell(random);
                format!("{{{}:{tests}}}", spell_text(path, random))
            }
        }
    }

    pub fn holds(&self, id: &str, metadata: &Value) -> bool {
        match self {
            Self::All(rules) => rules.iter().all(|rule| rule.holds(id, metadata)),
            Self::Any(rules) => rules.iter().any(|rule| rule.holds(id, metadata)),
            Self::Not(rule) => !rule.holds(id, metadata),
            Self::Field(path, tests) => {
                let values =
                    if path == "$id" { vec![Value::Text(id.into())] } else { metadata.at(path) };
                let any = |operator, operand| values.iter().any(|v| v.satisfies(operator, operand));
                tests.iter().all(|(operator, operand)| match *operator {
                    "$exists" => *operand == Value::Bool(!values.is_empty()),
                    "$ne" => !any("$eq", operand),
                    "$nin" => !any("$in", operand),
                    operator => any(operator, operand),
                })
            }
        }
    }
}
