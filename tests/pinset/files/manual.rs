//! The manual's page on configuration agrees with the code.

use serde_json::Value;

use crate::support::{Pinset, Repo};

const PAGE: &str = include_str!("../../../docs/configuration.md");

/// The keys of `table` and of the tables in it.
fn keys(table: &Value, schema: &Value) -> Vec<String> {
    let table = table.get("items").unwrap_or(table);
    let table = table.pointer("/allOf/0").unwrap_or(table);
    let table = match table["$ref"].as_str() {
        Some(reference) => schema.pointer(&reference[1..]).unwrap(),
        None => table,
    };
    let mut found = Vec::new();
    for (key, value) in table["properties"].as_object().into_iter().flatten() {
        found.push(key.clone());
        // The manual leaves these to the schema.
        if !["gate", "probe", "compare"].contains(&key.as_str()) {
            found.extend(keys(value, schema));
        }
    }
    found
}

#[test]
fn it_lists_every_key() {
    let schema = Pinset::new().run(&["schema", "config"]).expect(0).json();
    let keys = keys(&schema, &schema);
    assert!(keys.iter().any(|key| key == "value_prefix"));
    for key in keys {
        let forms = [
            format!("| `{key}` |"),
            format!("{key}]"),
            format!("[{key}."),
        ];
        assert!(forms.iter().any(|form| PAGE.contains(form)), "{key}");
    }
}

#[test]
fn its_examples_work_together() {
    let mut blocks = PAGE
        .split("```")
        .skip(1)
        .step_by(2)
        .map(|item| item.split_once('\n').unwrap().1);
    let clone = Repo::new();
    for path in [
        ".github/pinset.toml",
        "ci/pr-set.json",
        "ci/feature-checks.json",
    ] {
        clone.write(path, blocks.next().unwrap());
    }
    let run = Pinset::new().run(&["drop", "vendor#12", "-C", clone.dir()]);
    run.expect(0).says("fast-add stays");
}
