//! No input makes a reader panic, and every objection points into the file.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::*;
use crate::config::Config;

const MANIFEST: &str = r#"{"features": {"a": {"owner": "acme#1", "checks": [{"kind": "k", "n": 1}]}},
"unchecked": {"acme#2": "é"}}"#;

/// `sample` with pieces cut out and with troublesome ones put in, or bytes with no pattern at all.
fn damaged(sample: String) -> impl Strategy<Value = Vec<u8>> {
    let pieces = "\"|\\|\\u|\\ud800|{|}|[|]|[[|,|:|=|.|//|/*|#|\n|\r|\t|\0|é|\u{feff}|\u{2028}|-|1e999|null|'''|`|; ";
    let piece = prop_oneof![
        3 => select(pieces.split('|').collect::<Vec<_>>()).prop_map(Vec::from),
        1 => prop::collection::vec(any::<u8>(), 0..3),
    ];
    let edits = prop::collection::vec((any::<Index>(), 0..4_usize, piece), 1..4);
    let edited = edits.prop_map(move |edits| {
        let mut bytes = sample.clone().into_bytes();
        for (place, length, piece) in edits {
            let start = place.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + length), piece);
        }
        bytes
    });
    let noise = (
        select(vec![&b""[..], b"\xff\xfe", b"\xfe\xff"]),
        any::<Vec<u8>>(),
    );
    prop_oneof![9 => edited, 1 => noise.prop_map(|(mark, rest)| [mark, &rest].concat())]
}

fn points_into(problem: &FileProblem, bytes: &[u8]) -> bool {
    let lines = bytes.iter().filter(|byte| **byte == b'\n').count() as u32 + 1;
    (1..=lines).contains(&problem.line)
        && problem.column >= 1
        && !problem.cause.is_empty()
        && !problem.fix.is_empty()
}

fn is_strict_json(bytes: &[u8]) -> bool {
    serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok()
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn pin_file(bytes in damaged(text_of(&pins("1 2?")))) {
        match read(&bytes) {
            Err(problem) => prop_assert!(points_into(&problem, &bytes), "{problem:?}"),
            Ok(set) => {
                prop_assert!(is_strict_json(&bytes) || !set.form.is_empty());
                let mut file = PinFile::parse("p", &bytes, HOST).unwrap();
                prop_assert_eq!(&file.bytes(), &bytes);
                if file.remove(0).is_ok() {
                    prop_assert_eq!(file.links().count(), set.pins.len() - 1);
                }
            }
        }
    }

    #[test]
    fn manifest(bytes in damaged(MANIFEST.into())) {
        match Manifest::parse("m", &bytes) {
            Err(problem) => prop_assert!(points_into(&problem, &bytes), "{problem:?}"),
            Ok(manifest) => prop_assert!(is_strict_json(&bytes) || !manifest.form.is_empty()),
        }
    }

    #[test]
    fn configuration(bytes in damaged(
        "set = 'a/b'\nallow = ['a/b']\n[base]\nmin_age = '6h'\nsource = 'tags'\nmax_tags = 3\n\
         [[gate]]\nname = 'g'\nstep = [{name = 's', run = 'r'}]\n".into()
    )) {
        if let Err(problem) = Config::resolve(Some(("c", &bytes)), None, None) {
            prop_assert!(points_into(&problem, &bytes), "{problem:?}");
        }
    }
}
