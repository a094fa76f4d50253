//! Reading the manifest: which check proves each feature, and why some pins have none.

use std::collections::BTreeMap;

use jsonc_parser::ast::{Object, ObjectProp, Value};
use jsonc_parser::common::Ranged;
use serde::{Deserialize, Serialize};

use super::json;
use crate::model::text::{TextFile, quoted};
use crate::model::{FileProblem, FormProblem, PinName};

pub const MANIFEST_NAME: &str = "feature-checks.json";

const EXAMPLE: &str = r#"{"features": {}, "unchecked": {}}"#;
const FEATURE_FIX: &str = r#"write it like {"owner": "OWNER#N", "checks": [{"kind": "KIND"}]}"#;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    pub path: String,
    pub features: BTreeMap<String, Feature>,
    /// In the file's order.
    pub unchecked: Vec<Unchecked>,
    pub form: Vec<FormProblem>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Feature {
    /// The pin that carries it, or `None` once upstream does.
    pub owner: Option<PinName>,
    pub checks: Vec<Probe>,
    /// For each check, the keys whose values are not strings.
    #[serde(default)]
    pub unquoted: Vec<Vec<String>>,
    pub line: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Probe {
    pub kind: String,
    /// Its other keys. A value that is not a string is given as its JSON text.
    pub values: BTreeMap<String, String>,
}

/// A pin that knowingly has no feature check.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unchecked {
    pub pin: PinName,
    pub reason: String,
    pub line: u32,
}

impl Manifest {
    pub fn parse(path: &str, bytes: &[u8]) -> Result<Self, FileProblem> {
        let file = TextFile::decode(path, bytes)?;
        let json::Document { root, form } = json::parse(&file, EXAMPLE)?;
        let features = table(&file, &root, "features")?
            .iter()
            .map(|field| Ok((field.name.as_str().into(), read_feature(&file, field)?)))
            .collect::<Result<_, FileProblem>>()?;
        let unchecked = table(&file, &root, "unchecked")?
            .iter()
            .map(|field| read_unchecked(&file, field))
            .collect::<Result<_, _>>()?;
        Ok(Self {
            path: path.into(),
            features,
            unchecked,
            form,
        })
    }
}

fn table<'a, 'b>(
    file: &TextFile,
    root: &'b Object<'a>,
    key: &str,
) -> Result<&'b [ObjectProp<'a>], FileProblem> {
    json::refuse_misspelling(file, root, key)?;
    match json::field(file, root, key)? {
        None => Ok(&[]),
        Some(Value::Object(table)) => {
            json::unique_keys(file, table).map(|()| table.properties.as_slice())
        }
        Some(other) => {
            let fix = format!("write it like {EXAMPLE}");
            let what = quoted(key);
            Err(json::wrong_type(file, other, &what, "an object", &fix))
        }
    }
}

fn read_feature(file: &TextFile, field: &ObjectProp) -> Result<Feature, FileProblem> {
    let wrong = |value, what, wanted| json::wrong_type(file, value, what, wanted, FEATURE_FIX);
    let Value::Object(feature) = &field.value else {
        return Err(wrong(&field.value, "a feature", "an object"));
    };
    json::refuse_misspelling(file, feature, "owner")?;
    json::refuse_misspelling(file, feature, "checks")?;
    let owner = match json::field(file, feature, "owner")? {
        None => None,
        Some(Value::StringLit(name)) => Some(pin_name(file, &name.value, name.start())?),
        Some(other) => return Err(wrong(other, "\"owner\"", "a pin's name or null")),
    };
    let (checks, unquoted) = match json::field(file, feature, "checks")? {
        None => Default::default(),
        Some(Value::Array(checks)) => checks
            .elements
            .iter()
            .map(|check| read_probe(file, check))
            .collect::<Result<_, _>>()?,
        Some(other) => return Err(wrong(other, "\"checks\"", "a list")),
    };
    Ok(Feature {
        owner,
        checks,
        unquoted,
        line: file.line(field.start()),
    })
}

fn read_probe(file: &TextFile, check: &Value) -> Result<(Probe, Vec<String>), FileProblem> {
    let fix = r#"write it like {"kind": "KIND", "name": "value"}"#;
    let Value::Object(object) = check else {
        return Err(json::wrong_type(file, check, "a check", "an object", fix));
    };
    json::unique_keys(file, object)?;
    let mut values = BTreeMap::<String, String>::new();
    let mut unquoted = Vec::new();
    for field in &object.properties {
        let value = match &field.value {
            Value::NullKeyword(_) => continue,
            Value::StringLit(text) => &text.value,
            other => {
                unquoted.push(field.name.as_str().into());
                other.text(&file.text)
            }
        };
        values.insert(field.name.as_str().into(), value.into());
    }
    match values.remove("kind") {
        Some(kind) => Ok((Probe { kind, values }, unquoted)),
        None => Err(file.problem(check.start(), "the check has no \"kind\"", fix)),
    }
}

fn read_unchecked(file: &TextFile, field: &ObjectProp) -> Result<Unchecked, FileProblem> {
    let Value::StringLit(reason) = &field.value else {
        let (value, fix) = (&field.value, "say in a sentence why the pin has no check");
        return Err(json::wrong_type(file, value, "a reason", "a string", fix));
    };
    Ok(Unchecked {
        pin: pin_name(file, field.name.as_str(), field.start())?,
        reason: reason.value.to_string(),
        line: file.line(field.start()),
    })
}

fn pin_name(file: &TextFile, text: &str, offset: usize) -> Result<PinName, FileProblem> {
    let name = text.parse::<PinName>().ok();
    name.filter(|name| name.repo.is_none()).ok_or_else(|| {
        let cause = format!("{} is not a pin's name", quoted(text));
        let fix = "write it as OWNER#NUMBER, with no spaces and no repository";
        file.problem(offset, cause, fix)
    })
}
