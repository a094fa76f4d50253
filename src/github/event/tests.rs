use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::*;

const HEAD: &str = "0123456789abcdef0123456789abcdef01234567";

fn parse(name: &str, payload: &Value) -> Result<Webhook> {
    Webhook::parse(name, payload.to_string().as_bytes())
}

/// One payload with the fields of every event that pinset reads.
fn payload(action: &str) -> Value {
    let repo = json!({"id": 2, "full_name": "owner/repo", "default_branch": "main"});
    let side = json!({"sha": HEAD, "ref": "main"});
    json!({
        "action": action, "installation": {"id": 1}, "repository": repo,
        "repositories_removed": [repo], "sender": {"login": "maintainer"},
        "pull_request": {"number": 3, "state": "open", "head": side, "base": side},
        "changes": {"base": {}},
        "ref": "refs/heads/main", "after": HEAD,
        "comment": {"id": 4, "body": "text", "user": {"login": "maintainer", "type": "User"}},
        "check_run": {"head_sha": HEAD, "name": "pinset", "app": {"id": 5}},
        "merge_group": {
            "head_sha": HEAD, "head_ref": "refs/heads/q",
            "base_sha": HEAD, "base_ref": "refs/heads/main",
        },
    })
}

const RELEVANT: &[(&str, &str)] = &[
    ("check_run", "requested_action"),
    ("check_run", "rerequested"),
    ("check_suite", "rerequested"),
    ("installation", "created"),
    ("installation", "deleted"),
    ("installation", "new_permissions_accepted"),
    ("installation", "unsuspend"),
    ("installation_repositories", "added"),
    ("installation_repositories", "removed"),
    ("issue_comment", "created"),
    ("merge_group", "checks_requested"),
    ("pull_request", "closed"),
    ("pull_request", "opened"),
    ("pull_request", "ready_for_review"),
    ("pull_request", "reopened"),
    ("pull_request", "synchronize"),
    ("push", ""),
];

#[test]
fn what_needs_no_work_is_ignored() {
    for (name, action, field, value) in [
        ("issue_comment", "created", "/action", json!("pinned")),
        ("issue_comment", "created", "/action", json!("edited")),
        ("issue_comment", "created", "/comment/user", json!(null)),
        (
            "issue_comment",
            "created",
            "/comment/user/type",
            json!("Bot"),
        ),
        ("pull_request", "edited", "/changes", json!({"title": {}})),
        ("pull_request", "opened", "/installation", json!(null)),
        ("push", "", "/ref", json!("refs/tags/main")),
    ] {
        let mut payload = payload(action);
        assert_ne!(
            parse(name, &payload),
            Ok(Webhook::Ignored),
            "{name} {action}"
        );
        *payload.pointer_mut(field).unwrap() = value;
        assert_eq!(
            parse(name, &payload),
            Ok(Webhook::Ignored),
            "{name} {field}"
        );
    }
}

#[test]
#[ignore = "needs @octokit/webhooks-examples"]
fn every_recorded_payload_is_accepted_and_the_relevant_ones_are_understood() {
    let modules = std::env::var("PINSET_TEST_NODE_MODULES").expect("PINSET_TEST_NODE_MODULES");
    let index = format!("{modules}/@octokit/webhooks-examples/api.github.com/index.json");
    let events: Vec<Value> = serde_json::from_slice(&std::fs::read(index).unwrap()).unwrap();
    let mut understood = std::collections::BTreeSet::new();
    for event in &events {
        let name = event["name"].as_str().unwrap();
        for example in event["examples"].as_array().unwrap() {
            let action = example["action"].as_str().unwrap_or_default();
            parse(name, example).unwrap_or_else(|error| panic!("{name} {action}: {error}"));

            // Many were recorded outside an App.
            let mut payload = example.clone();
            payload["installation"] = json!({"id": 1});
            let is_tag = example["ref"]
                .as_str()
                .is_some_and(|r| r.starts_with("refs/tags/"));
            let parsed =
                parse(name, &payload).unwrap_or_else(|error| panic!("{name} {action}: {error}"));
            if RELEVANT.contains(&(name, action)) && !is_tag {
                assert_ne!(parsed, Webhook::Ignored, "{name} {action}");
                understood.insert((name, action));
            }
        }
    }
    assert_eq!(Vec::from_iter(understood), RELEVANT);
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any::<String>().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec(("id|sha|login|name", inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

fn pointers(value: &Value, at: &str) -> Vec<String> {
    let fields = value.as_object().into_iter().flatten();
    let below = fields.flat_map(|(key, field)| pointers(field, &format!("{at}/{key}")));
    below.chain([at.to_owned()]).collect()
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_damaged_payload_is_refused_or_still_names_its_own_repository(
        (name, action) in prop::sample::select(RELEVANT),
        field in prop::sample::select(pointers(&payload(""), "")),
        damage in any_json(),
    ) {
        let mut payload = payload(action);
        *payload.pointer_mut(&field).unwrap() = damage;
        match parse(name, &payload) {
            Ok(Webhook::Repository { repo, .. }) => prop_assert_eq!(repo.name.to_string(), "owner/repo"),
            Ok(_) => {}
            Err(error) => prop_assert_eq!(error.kind, crate::error::ErrorKind::Input),
        }
    }

    #[test]
    fn unknown_fields_change_nothing(
        (name, action) in prop::sample::select(RELEVANT),
        place in prop::sample::select(pointers(&payload(""), "")),
        extra in any_json(),
    ) {
        let mut grown = payload(action);
        if let Some(Value::Object(fields)) = grown.pointer_mut(&place) {
            fields.insert("added_next_year".into(), extra);
        }
        prop_assert_eq!(parse(name, &grown).unwrap(), parse(name, &payload(action)).unwrap());
    }

    #[test]
    fn a_cut_payload_with_any_tail_is_refused(
        (name, action) in prop::sample::select(RELEVANT),
        end in any::<prop::sample::Index>(),
        tail in prop::collection::vec(any::<u8>(), 0..40),
    ) {
        let mut body = payload(action).to_string().into_bytes();
        body.truncate(end.index(body.len() - 1));
        body.extend(tail);
        prop_assert!(Webhook::parse(name, &body).is_err());
    }
}
