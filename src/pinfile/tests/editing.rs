use proptest::prelude::*;

use super::*;

fn link(number: u32) -> PullLink {
    PullLink::parse(&format!("acme/engine#{number}"), HOST).unwrap()
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap()
}

#[test]
fn the_first_pin_opens_the_list_and_the_last_leaves_it_readable() {
    let mut file = file("{\n  \"prs\": []\n}\n");
    file.insert(0, &link(1), commit(1, 0), true).unwrap();
    let expected = format!("{{\n  \"prs\": [\n    \"{}\"\n  ]\n}}\n", url(1, 0));
    assert_eq!(text(file.bytes()), expected);
    file.remove(0).unwrap();
    let set = read(file.bytes()).unwrap();
    assert_eq!((set.pins, set.form), (vec![], vec![]));
}

#[test]
fn a_repin_changes_only_the_url_and_keeps_the_encoding() {
    let saved = |version| -> Vec<u8> {
        let url = url(1, version);
        let text =
            format!("\u{feff}{{\"é\":1,\"prs\":[{{ \"note\":\"x\",\r\n\"url\" : \"{url}\"}}]}}");
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    let mut file = PinFile::parse("p", &saved(0), HOST).unwrap();
    file.set_commit(0, commit(1, 1)).unwrap();
    assert_eq!(file.bytes(), saved(1));
}

const MANIFEST: &str = r#"{
  "features": {
    "fast": { "owner": "acme#1", "checks": [ { "kind": "op",   "op": "ADD" } ] }
  },
  "unchecked": {
    "acme#2": "needs a GPU",
    "ACME#1": "partly"
  }
}
"#;

#[test]
fn a_released_pin_leaves_its_feature_and_takes_its_reason() {
    let mut file = ManifestFile::parse("m", MANIFEST.as_bytes()).unwrap();
    assert_eq!(file.release(&"acme#1".parse().unwrap()).unwrap(), ["fast"]);
    let expected = MANIFEST
        .replace("\"acme#1\"", "null")
        .replace(",\n    \"ACME#1\": \"partly\"", "");
    assert_eq!(text(file.bytes()), expected);
}

#[test]
fn a_pin_is_covered_by_a_feature_or_a_reason() {
    let mut file = ManifestFile::parse("m", MANIFEST.as_bytes()).unwrap();
    let check = [Probe {
        kind: "op".into(),
        values: [("op".into(), "\"MUL\"".into())].into(),
    }];
    for _ in 0..2 {
        file.give_feature("mul", &"acme#2".parse().unwrap(), &check)
            .unwrap();
        file.excuse(&"acme#3".parse().unwrap(), "a \\ \"reason\"")
            .unwrap();
    }
    let expected = r#"{
  "features": {
    "fast": { "owner": "acme#1", "checks": [ { "kind": "op",   "op": "ADD" } ] },
    "mul": {
      "owner": "acme#2",
      "checks": [
        { "kind": "op", "op": "\"MUL\"" }
      ]
    }
  },
  "unchecked": {
    "ACME#1": "partly",
    "acme#3": "a \\ \"reason\""
  }
}
"#;
    assert_eq!(text(file.bytes()), expected);
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn edits_give_the_file_that_a_careful_person_would_write(
        steps in prop::collection::vec((0..3, any::<prop::sample::Index>(), any::<bool>()), 1..8),
        newline in prop::sample::select(vec!["\n", "\r\n"]),
        indent in prop::sample::select(vec!["  ", "    ", "\t"]),
    ) {
        let styled = |pins: &[Pin]| text_of(pins).replace("  ", indent).replace('\n', newline);
        let mut model = pins("1 2? 3");
        let mut file = file(&styled(&model));
        for (number, (action, place, required)) in (4..).zip(steps) {
            let index = place.index(model.len());
            match action {
                0 if model.len() > 1 => {
                    file.remove(index).unwrap();
                    model.remove(index);
                }
                1 => {
                    model[index].commit.0[1] += 1;
                    file.set_commit(index, model[index].commit).unwrap();
                }
                _ => {
                    let index = place.index(model.len() + 1);
                    file.insert(index, &link(number), commit(number, 0), required).unwrap();
                    model.insert(index, Pin { required, ..pins(&number.to_string()).remove(0) });
                }
            }
            prop_assert_eq!(text(file.bytes()), styled(&model));
        }
    }
}
