//! Inputs in S3 and in Azure Blob Storage.

use std::sync::atomic::Ordering::Relaxed;

use serde_json::json;

use crate::support::store::Bucket;
use crate::support::{Copy, Ended, Site, numbers, pause, twoport, wait_until};

/// Makes each named `fn(Bucket)` a test on each store.
macro_rules! on_both_stores {
    ($($test:ident),* $(,)?) => {
        mod s3 {
            $(#[test] #[ignore = "needs `tests/stores start`"] fn $test() { super::$test(super::Bucket::new("s3")) })*
        }
        mod azure {
            $(#[test] #[ignore = "needs `tests/stores start`"] fn $test() { super::$test(super::Bucket::new("az")) })*
        }
    };
}

on_both_stores!(
    read_takes_objects_and_fetches_each_once,
    read_fetches_only_the_columns_of_parquet_that_it_needs,
    objects_are_sent_once_as_files_are,
    a_listing_goes_on_past_its_first_page,
    an_object_that_is_replaced_during_the_read_is_not_mixed,
    an_outage_is_waited_out,
    wrong_credentials_stop_a_run_before_it_starts,
);

const MANY: u64 = 400_000;

fn site(bucket: &Bucket) -> Site {
    let mut site = Site::folder();
    site.config["inputs"] =
        json!([{"path": bucket.url(""), "store": bucket.settings(), "settle": 0}]);
    site
}

fn read(bucket: &Bucket, name: &str, args: &[&str]) -> Ended {
    Copy::start(twoport().arg("read").arg(bucket.url(name)).args(bucket.flags()).args(args)).end()
}

fn read_takes_objects_and_fetches_each_once(bucket: Bucket) {
    let text = numbers(0..MANY);
    bucket.put("Größe #1 50%.csv", text.clone());
    assert_eq!(read(&bucket, "Größe #1 50%.csv", &["--format=csv"]).with_code(0).text(), text);
    assert!(bucket.proxy.bytes.load(Relaxed) < text.len() as u64 + 50_000);
    read(&bucket, "none.csv", &[]).with_code(1).saying("there is no such object [missing]");
}

fn read_fetches_only_the_columns_of_parquet_that_it_needs(bucket: Bucket) {
    let (site, mut random) = (Site::folder(), fastrand::Rng::with_seed(1));
    let rows = (0..20_000).map(|n| {
        format!(
            "{n},x{}\n",
            std::iter::repeat_with(|| random.alphanumeric()).take(400).collect::<String>()
        )
    });
    site.write("wide.csv", "n,noise\n".to_owned() + &rows.collect::<String>());
    let parquet = twoport()
        .arg("read")
        .arg(site.path("wide.csv"))
        .arg("--format=parquet")
        .output()
        .unwrap()
        .stdout;
    bucket.put("wide.parquet", parquet.clone());
    let found =
        read(&bucket, "wide.parquet", &["--format=csv", "--set=column_names=[\"n\"]"]).with_code(0);
    assert_eq!(found.text(), numbers(0..20_000));
    assert!(bucket.proxy.bytes.load(Relaxed) < parquet.len() as u64 / 4);
}

fn objects_are_sent_once_as_files_are(bucket: Bucket) {
    let site = site(&bucket);
    for (name, range) in
        [("a.csv", 0..2), ("deep/b.csv", 2..4), ("c.csv.part", 90..91), (".hidden/d.csv", 91..92)]
    {
        bucket.put(name, numbers(range));
    }
    bucket.put("empty.csv", "");
    site.once(1).saying("2 files done");
    site.once(0).saying("0 files");

    // Within the second of the first upload, and of the same size.
    bucket.put("a.csv", numbers(4..6));
    bucket.put("deep/b.csv", numbers(2..4) + "6\n");
    site.once(0);
    site.start("replay", &[&bucket.url("a.csv")]).end().with_code(0);
    assert_eq!(site.numbers(), [0, 1, 2, 3, 4, 4, 5, 5, 6]);
    let last = site.messages("metrics").pop().unwrap();
    assert_eq!(
        (&last["file"]["path"], &last["file"]["name"]),
        (&json!(bucket.url("a.csv")), &json!("a.csv"))
    );
}

fn a_listing_goes_on_past_its_first_page(bucket: Bucket) {
    let page = if bucket.scheme == "s3" { 1000 } else { 5000 };
    bucket.put_all(
        (0..page + 101).map(|n| (format!("{n:04}.csv"), numbers(n..n + 1).into())).collect(),
    );
    let mut site = site(&bucket);
    site.config["inputs"][0]["file_filter"] = json!("00\\.csv");
    site.once(0);
    assert_eq!(site.numbers(), (0..page + 101).step_by(100).collect::<Vec<_>>());
}

fn an_object_that_is_replaced_during_the_read_is_not_mixed(bucket: Bucket) {
    let (old, new) = (numbers(MANY..2 * MANY), numbers(MANY + 1..2 * MANY + 1));
    let replace = |new: String| bucket.in_mid_read(|bucket| bucket.put("a.csv", new));
    bucket.put("a.csv", new.clone());
    replace(old);
    read(&bucket, "a.csv", &["--format=none"]).with_code(1).saying("[changed]");

    let mut site = site(&bucket);
    // With its type declared, the old version's first records are sent before the change is met.
    site.config["parsers"][0]["column_data_types"] =
        json!([{"column_name": "n", "data_type": "integer"}]);
    replace(new);
    site.once(0);
    let (records, metrics) = (site.messages("records"), site.messages("metrics"));
    let (last, first): (Vec<_>, Vec<_>) =
        records.iter().partition(|record| record["_source"]["fileId"] == metrics[0]["fileId"]);
    assert!(last.iter().map(|record| record["n"].as_u64().unwrap()).eq(MANY + 1..2 * MANY + 1));
    assert!(
        first
            .iter()
            .map(|record| record["n"].as_u64().unwrap())
            .eq(MANY..MANY + first.len() as u64)
    );
    assert_eq!((metrics.len(), &metrics[0]["replaces"]), (1, &first[0]["_source"]["fileId"]));
}

fn an_outage_is_waited_out(bucket: Bucket) {
    let mut site = site(&bucket);
    site.config["parsers"][0]["column_data_types"] =
        json!([{"column_name": "n", "data_type": "integer"}]);
    site.config["inputs"].as_array_mut().unwrap().push(json!({"path": "inbox", "settle": 0}));
    bucket.put("a.csv", numbers(0..MANY));
    bucket.in_mid_read(|bucket| bucket.proxy.is_cut.store(true, Relaxed));
    let _copy = site.watch();
    wait_until("the store is cut off", || bucket.proxy.is_cut.load(Relaxed));
    bucket.put("b.csv", numbers(MANY..MANY + 1));
    // The other input goes on meanwhile.
    site.deliver("c.csv", numbers(MANY + 1..MANY + 2));
    site.wait_for("metrics", 1);
    pause(3000);
    bucket.proxy.is_cut.store(false, Relaxed);
    site.wait_for("metrics", 3);
    assert_eq!(site.picked("metrics", "/status"), json!(["done", "done", "done"]));
    assert!(site.numbers().into_iter().eq(0..MANY + 2));
}

fn wrong_credentials_stop_a_run_before_it_starts(bucket: Bucket) {
    let mut site = site(&bucket);
    site.config["inputs"][0]["store"]
        [if bucket.scheme == "s3" { "secret_access_key" } else { "access_key" }] =
        json!("d3Jvbmc=");
    site.once(2).saying("cannot be read");
}

#[test]
fn mistakes_in_a_store_input_are_explained() {
    let store =
        json!({"endpoint": "http://127.0.0.1:1", "access_key_id": "a", "secret_access_key": "b"});
    for (input, saying) in [
        (
            json!({"path": "s3://b/in", "store": store, "archive": "done"}),
            "a store has no `follow`, `archive` or `failed`",
        ),
        (json!({"path": "s3://b/in", "store": {"endpont": "x"}}), "unknown key `endpont`"),
        (json!({"path": "gs://b/in"}), "this build has: az://, s3://"),
        (json!({"path": "inbox", "store": store}), "has no meaning for a local folder"),
    ] {
        let mut site = Site::folder();
        site.config["inputs"] = json!([input]);
        site.once(2).saying(saying);
    }
}
