//! Puts GitHub, the data folder and the database as a recorded release left them a minute ago.

use std::collections::HashMap;
use std::fs;
use std::io::Write;

use base64::prelude::*;
use jiff::{SignedDuration, Timestamp};
use regex::{Captures, Regex};
use sqlx::{AnyConnection, Connection, Executor};

use super::{Recording, Story, fixture_file};
use crate::support::server::Postgres;
use crate::support::{Fixture, Pinset};

/// Turns the recording's ids and times into this run's.
struct Translation {
    ids: HashMap<u64, u64>,
    later_by: SignedDuration,
    id: Regex,
    milliseconds: Regex,
    time: Regex,
}

impl Translation {
    fn of(&self, text: &str) -> String {
        let text = self.id.replace_all(text, |found: &Captures| {
            let id = found[0].parse().unwrap();
            self.ids.get(&id).unwrap_or(&id).to_string()
        });
        let text = self.milliseconds.replace_all(&text, |found: &Captures| {
            (found[0].parse::<i64>().unwrap() + self.later_by.as_secs() * 1000).to_string()
        });
        let text = self.time.replace_all(&text, |found: &Captures| {
            let time = found[0].parse::<Timestamp>().unwrap() + self.later_by;
            time.to_string()
        });
        text.into()
    }
}

pub fn replay<T>(
    world: &Fixture,
    name: &str,
    story: Story<T>,
    pinset: &Pinset,
    postgres: Option<&Postgres>,
) -> T {
    let read = |extension| fs::read_to_string(fixture_file(&format!("{name}.{extension}")));
    let recording: Recording = serde_json::from_str(&read("json").unwrap()).unwrap();
    let mut translation = Translation {
        ids: HashMap::new(),
        later_by: SignedDuration::from_secs(
            Timestamp::now().duration_since(recording.at).as_secs() - 60,
        ),
        id: Regex::new(r"(?-u)\b5000\d{6}\b").unwrap(),
        milliseconds: Regex::new(r"(?-u)\b1\d{12}\b").unwrap(),
        time: Regex::new(r"(?-u)\d{4}-\d\d-\d\dT[\d:.]+Z").unwrap(),
    };
    let mut stages = recording.stages.into_iter();
    let told = story(world, &mut |_, ids| {
        let stage = stages.next().unwrap();
        translation.ids.extend(stage.ids.into_iter().zip(ids));
        if let Some((branches, pack)) = stage.pushes {
            let git = world.fork.open();
            let objects = git.odb().unwrap();
            let mut writer = objects.packwriter().unwrap();
            writer
                .write_all(&BASE64_STANDARD.decode(pack).unwrap())
                .unwrap();
            writer.commit().unwrap();
            for (name, commit) in branches {
                world.fork.set_ref(&name, commit);
            }
        }
        for write in stage.writes {
            let body = serde_json::from_str(&translation.of(&write.body.to_string())).unwrap();
            let (github, path) = (&world.github, translation.of(&write.path));
            let answer = github.write_as_app(world.installation, &write.method, &path, body);
            translation.ids.extend(write.id.zip(answer["id"].as_u64()));
        }
    });
    // The release has heard all of these.
    world.github.take_events();

    let data = pinset.home().join("data");
    for (name, content) in recording.files {
        let path = data.join(translation.of(&name));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, BASE64_STANDARD.decode(content).unwrap()).unwrap();
    }
    let url = match postgres {
        Some(database) => database.url.clone(),
        None => format!("sqlite://{}/pinset.db?mode=rwc", data.display()),
    };
    let dump = translation.of(&read("sql").unwrap());
    sqlx::any::install_default_drivers();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let mut database = AnyConnection::connect(&url).await.unwrap();
        database.execute(dump.as_str()).await.unwrap();
        database.close().await.unwrap();
    });
    told
}
