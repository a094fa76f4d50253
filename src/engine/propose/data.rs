//! Reads JSON, TOML, YAML and XML with their libraries, to tell whether a merge kept their keys.

use std::collections::BTreeMap;

use jsonc_parser::ast;
use quick_xml::events::{BytesStart, Event};
use serde::Deserialize;
use serde_yaml_ng::Value;

/// The attributes by which XML tells sibling elements apart.
const XML_KEYS: [&str; 3] = ["id", "name", "key"];

#[derive(Clone, Copy)]
pub enum DataFormat {
    Json,
    Toml,
    Yaml,
    Xml,
}

/// A value, with its key and the path of the table that holds it. An item of a list has no key.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Leaf {
    table: String,
    key: String,
    value: String,
}

#[derive(Default)]
pub struct DataFile {
    leaves: BTreeMap<Leaf, usize>,
    /// The keys that a table has again. TOML and YAML refuse those themselves.
    repeats: Vec<String>,
}

impl DataFormat {
    pub fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "json" | "jsonc" => Self::Json,
            "toml" => Self::Toml,
            "yml" | "yaml" => Self::Yaml,
            "xml" | "svg" | "plist" | "csproj" | "vcxproj" | "xsd" => Self::Xml,
            _ => return None,
        })
    }

    /// The error is the library's own.
    pub fn read(self, bytes: &[u8]) -> Result<DataFile, String> {
        let (text, mut file) = (String::from_utf8_lossy(bytes), DataFile::default());
        let text = text.trim_start_matches('\u{feff}');
        match self {
            Self::Json => {
                let options = jsonc_parser::ParseOptions {
                    allow_missing_commas: false,
                    ..Default::default()
                };
                let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &options);
                if let Some(value) = parsed.map_err(|error| error.to_string())?.value {
                    file.add_json("", "", &value);
                }
            }
            Self::Toml => {
                let value = toml::from_str(text).map_err(|error| error.message().to_owned())?;
                file.add("", "", &value);
            }
            Self::Yaml => {
                for document in serde_yaml_ng::Deserializer::from_str(text) {
                    file.add(
                        "",
                        "",
                        &Value::deserialize(document).map_err(|error| error.to_string())?,
                    );
                }
            }
            Self::Xml => file.add_xml(text).map_err(|error| error.to_string())?,
        }
        Ok(file)
    }
}

fn below(table: &str, key: &str) -> String {
    match (table, key) {
        ("", _) => key.into(),
        (_, "") => format!("{table}[]"),
        _ => format!("{table}.{key}"),
    }
}

impl DataFile {
    fn add_leaf(&mut self, table: &str, key: &str, value: String) {
        let (table, key) = (table.into(), key.into());
        *self.leaves.entry(Leaf { table, key, value }).or_default() += 1;
    }

    fn add(&mut self, table: &str, key: &str, value: &Value) {
        let inner = &below(table, key);
        match value {
            Value::Mapping(entries) => {
                for (key, value) in entries {
                    self.add(
                        inner,
                        &key.as_str().map_or_else(|| format!("{key:?}"), Into::into),
                        value,
                    );
                }
            }
            Value::Sequence(items) => items.iter().for_each(|item| self.add(inner, "", item)),
            scalar => self.add_leaf(table, key, format!("{scalar:?}")),
        }
    }

    fn add_json(&mut self, table: &str, key: &str, value: &ast::Value) {
        let inner = &below(table, key);
        match value {
            ast::Value::Object(object) => {
                let mut seen = std::collections::HashSet::new();
                for property in &object.properties {
                    let key = property.name.as_str();
                    self.repeats
                        .extend((!seen.insert(key)).then(|| below(inner, key)));
                    self.add_json(inner, key, &property.value);
                }
            }
            ast::Value::Array(array) => array
                .elements
                .iter()
                .for_each(|item| self.add_json(inner, "", item)),
            ast::Value::StringLit(text) => self.add_leaf(table, key, text.value.to_string()),
            ast::Value::NumberLit(number) => self.add_leaf(table, key, number.value.into()),
            ast::Value::BooleanLit(truth) => self.add_leaf(table, key, truth.value.to_string()),
            ast::Value::NullKeyword(_) => self.add_leaf(table, key, "null".into()),
        }
    }

    fn add_xml(&mut self, text: &str) -> Result<(), Box<dyn std::error::Error>> {
        let (mut reader, mut roots) = (quick_xml::Reader::from_str(text), 0);
        // Each open element's path, and the keys of its children.
        let mut open = vec![(String::new(), std::collections::HashSet::new())];
        loop {
            let (element, is_empty) = match reader.read_event()? {
                Event::Start(element) => (element, false),
                Event::Empty(element) => (element, true),
                Event::End(_) => {
                    open.pop();
                    continue;
                }
                Event::Eof if open.len() == 1 && roots == 1 => return Ok(()),
                Event::Eof => return Err("it is not one whole element".into()),
                _ => continue,
            };
            roots += usize::from(open.len() == 1);
            let (table, siblings) = open.last_mut().ok_or("an element is closed twice")?;
            let (key, is_keyed) = xml_key(&element)?;
            self.repeats
                .extend((is_keyed && !siblings.insert(key.clone())).then(|| below(table, &key)));
            self.add_leaf(table, &key, String::new());
            // A path as long as the nesting is deep would take quadratic memory.
            let path = below(table, &key).chars().take(400).collect();
            open.extend((!is_empty).then(|| (path, Default::default())));
        }
    }

    fn has_table(&self, table: &str) -> bool {
        self.leaves.keys().any(|leaf| leaf.table == table)
    }

    /// What this merge of `sides` has wrong that neither has, each as a clause.
    pub fn problems(&self, sides: [&Self; 2]) -> Vec<String> {
        let times = |file: &Self, key| file.repeats.iter().filter(|repeat| *repeat == key).count();
        let repeated = self.repeats.iter().find(|key| {
            sides
                .iter()
                .all(|side| times(side, *key) < times(self, *key))
        });
        let is_new = |leaf: &&Leaf| {
            !leaf.key.is_empty() && sides.iter().all(|side| !side.leaves.contains_key(leaf))
        };
        let moved = self.leaves.keys().filter(is_new).find_map(|leaf| {
            let was_it = |old: &&Leaf| {
                (&old.key, &old.value) == (&leaf.key, &leaf.value) && !self.leaves.contains_key(old)
            };
            // A table that one side renamed takes the other's new keys along.
            let mut earlier = sides
                .iter()
                .flat_map(|side| side.leaves.keys())
                .filter(was_it);
            let old = earlier.find(|old| old.table.is_empty() || self.has_table(&old.table))?;
            Some(format!(
                "the key {} would become {}",
                below(&old.table, &old.key),
                below(&leaf.table, &leaf.key)
            ))
        });
        repeated
            .map(|key| format!("it has the key {key} twice"))
            .into_iter()
            .chain(moved)
            .collect()
    }

    /// A key or an item that a side added to a table, and that this merge has the table without.
    pub fn lost_key(&self, base: &Self, sides: [&Self; 2]) -> Option<String> {
        let mut added = sides
            .iter()
            .flat_map(|side| side.leaves.keys())
            .filter(|leaf| !base.leaves.contains_key(leaf));
        let has = |wanted: &Leaf| {
            let is_it = |leaf: &Leaf| {
                leaf == wanted
                    || !leaf.key.is_empty()
                        && (&leaf.table, &leaf.key) == (&wanted.table, &wanted.key)
            };
            self.leaves.keys().any(is_it)
        };
        let lost = added.find(|leaf| {
            !self.leaves.contains_key(leaf) && !has(leaf) && self.has_table(&leaf.table)
        })?;
        Some(below(&lost.table, &lost.key))
    }
}

/// An element's name, with the attribute that tells it from its siblings if it has one.
fn xml_key(
    element: &BytesStart,
) -> Result<(String, bool), quick_xml::events::attributes::AttrError> {
    let attributes: Vec<_> = element.attributes().collect::<Result<_, _>>()?;
    let name = element.name().into_inner();
    let key = attributes
        .iter()
        .find(|attribute| XML_KEYS.contains(&attribute.key.into_inner()));
    Ok(match key {
        Some(key) => (format!("{name}[{}]", key.value), true),
        None => (name.into(), false),
    })
}
