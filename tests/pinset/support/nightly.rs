//! A fork with a scheduled nightly, a large set, and nights that pass at once.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use sqlx::{Connection, SqliteConnection};

use super::server::Server;
use super::{Fixture, Pr, SET, numbered_lines};

pub const NIGHTLY: &str = "ship.yml";

impl Fixture {
    /// Adds a workflow that starts daily, next in about this many minutes, and gives that start.
    pub fn schedule_nightly(&self, minutes: i64) -> Timestamp {
        let start =
            Timestamp::from_second((Timestamp::now().as_second() / 60 + minutes) * 60).unwrap();
        let cron = start.strftime("%-M %-H * * *");
        let workflow = format!(
            "on:
  schedule:
    - cron: '{cron}'
jobs:
  resolve:
    name: Resolve
    steps:
      - name: Merge the pins
        run: ./mix {SET}
  build:
    needs: resolve
    steps:
      - run: make && gh release create $TAG
"
        );
        let path = format!(".github/workflows/{NIGHTLY}");
        self.fork
            .commit("master", "Build every night", &[(&path, &workflow)]);
        start
    }
}

impl Server {
    /// Runs a statement on the server's SQLite database, and gives the first column of its rows.
    pub fn sql(&self, statement: &str, parameters: &[&str]) -> Vec<String> {
        let url = format!("sqlite://{}", self.data_dir().join("pinset.db").display());
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_all().build().unwrap().block_on(async {
            let mut database = SqliteConnection::connect(&url).await.unwrap();
            let query = sqlx::query_scalar(statement);
            let query = parameters
                .iter()
                .fold(query, |query, value| query.bind(*value));
            query.fetch_all(&mut database).await.unwrap()
        })
    }

    /// Changes what an idle server has stored about the nightly of its one repository.
    pub fn edit_nightly_record(&self, edit: impl FnOnce(&mut Value)) {
        let row = "WHERE kind = 'watch' AND key = 'nightly'";
        let stored = self.sql(&format!("SELECT value FROM records {row}"), &[]);
        let mut record = serde_json::from_str(&stored[0]).unwrap();
        edit(&mut record);
        let update = format!("UPDATE records SET value = $1 {row}");
        self.sql(&update, &[&record.to_string()]);
    }

    /// Makes the stored nights and the fork's releases a day older, so that the coming night has
    /// passed. The server notices at its next poll.
    pub fn pass_night(&self, world: &Fixture) {
        world.fork.pass_hours(24);
        self.edit_nightly_record(|record| go_back(&mut record["nights"], 1));
    }

    /// Gives the repository a past of this many nights, scored as `outcome` says by their age.
    pub fn invent_nights(&self, count: i64, outcome: impl Fn(i64) -> &'static str) {
        self.edit_nightly_record(|record| {
            let nights = record["nights"].as_array_mut().unwrap();
            let coming = nights.pop().unwrap();
            *nights = Vec::from_iter((1..=count).rev().map(|days| {
                let (mut night, forecast) = (coming.clone(), &coming["forecasts"][0][1]);
                let came = (outcome(days) == "as-predicted").then(|| &forecast["release"]);
                night["score"] = serde_json::json!({
                    "outcome": outcome(days), "predicted": forecast, "published": came,
                });
                go_back(&mut night, days);
                night
            }));
            nights.push(coming);
        });
    }
}

/// Moves every time in `value`.
fn go_back(value: &mut Value, days: i64) {
    match value {
        Value::String(text) => {
            if let Ok(time) = text.parse::<Timestamp>() {
                *text = (time - SignedDuration::from_hours(24 * days)).to_string();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| go_back(item, days)),
        Value::Object(fields) => fields.values_mut().for_each(|field| go_back(field, days)),
        _ => {}
    }
}

/// 43 pins on 16 tags. Upstream breaks three of the pins along the way, one of them in a file whose
/// name and text are markup.
pub fn large_world() -> (Fixture, Vec<Pr>) {
    const MARKUP: &str = "<img src=x onerror=alert(1)>";
    let world = Fixture::new();
    let odd_file = format!("src/{MARKUP}.c");
    let start = world
        .upstream
        .commit("master", "Add a file (#103)", &[(&odd_file, "int odd;\n")]);
    world.upstream.release("b4", start, 0);
    world.upstream.pass_hours(7);

    world.upstream.next_number(25_700);
    let pins = (0..43).map(|index| {
        let name = format!("model{index}");
        let mut change = world
            .upstream
            .branch_off(&name, start)
            .write(&format!("src/{name}.c"), numbered_lines(&name, 5));
        change = match index {
            3 | 20 => change.replace(
                "src/a.c",
                "int a30;\n",
                &format!("int a30;\nint register_{name};\n"),
            ),
            7 => change.replace("src/b.c", "int b10;", "int b10 = 7;"),
            30 => change.replace("src/b.c", "int b20;", "int b20 = 30;"),
            42 => change.write(
                &odd_file,
                format!("</pre><script>alert(1)</script>{MARKUP}\n"),
            ),
            _ => change,
        };
        change.commit(&format!("Add {name}"));
        world.upstream.open_pull(&name, "master")
    });
    let pins: Vec<_> = pins.collect();

    for build in 11_701..=11_715 {
        let change = world.upstream.on("master");
        let change = match build {
            11_705 => change.write(&odd_file, "long odd;\n"),
            11_709 => change.replace("src/b.c", "int b10;", "long b10;"),
            11_714 => change.replace("src/b.c", "int b20;", "long b20;"),
            _ => change.write("README.md", format!("Build {build}.\n")),
        };
        let commit = change.commit(&format!("Widen {MARKUP} (#{build})"));
        world.upstream.release(&format!("b{build}"), commit, 1);
    }
    (world, pins)
}
