//! Versions that must not run, and those that are only old.

use crate::support::{Fixture, MARK, served, working_copy};

const WITHDRAW: &str = "withdraw acme/job@1.0.0 --catalog tree --reason unsafe";

#[test]
fn a_withdrawn_version_is_refused_with_its_reason_and_keeps_its_hash() {
    let f = Fixture::new();
    let hash = f.publish("job", "", MARK);
    let user = format!(
        "\n- {{id: job, use: {{ref: acme/job@1.0.0, hash: '{hash}'}}}}\n- {{id: done, end: success}}"
    );
    f.publish("user", "", &user);
    f.build();
    let site = served("job").split("/v1/").next().unwrap().to_owned();
    for catalog in ["tree", &site] {
        f.run_from(catalog, "user").exits(0);
    }
    assert!(f.ran());

    f.cli(&WITHDRAW.replace("1.0.0", "1.0.1")).exits(1).says("it has 1.0.0");
    f.cli(WITHDRAW).exits(0).says("none is left");
    // The site has yet to be built again, and cannot take it back.
    for catalog in ["tree", &site] {
        f.run_from(catalog, "job").refused_for(&["withdrawn"]);
    }
    f.forget_cache();
    f.build();
    assert_eq!(f.read_json(&served("job"))["content_hash"], hash);
    for (catalog, slug) in [("tree", "job"), (&site, "job"), (&site, "user")] {
        f.run_from(catalog, slug).refused_for(&["withdrawn"]).says("has been withdrawn: unsafe");
    }
    f.cli("run acme/job@1.0.0 --allow cli:* --offline --json").refused_for(&["withdrawn"]);
    f.cli(&format!("search job --catalog {site}")).never_says("acme/job@");
    assert!(
        f.read(&format!("{site}/runbooks/acme/job/1.0.0/index.html"))
            .contains("does not run: unsafe")
    );
    assert!(!f.ran());
}

#[test]
fn an_old_version_mentions_the_newer_unless_that_is_withdrawn() {
    let f = Fixture::new();
    f.publish("job", "", MARK);
    f.edit(&working_copy("job"), "version: 1.0.0", "version: 1.1.0");
    f.cli("publish tree").exits(0);
    let site = served("job").split("/v1/").next().unwrap().to_owned();
    f.build();
    for catalog in ["tree", &site] {
        f.run_from(catalog, "job").exits(0).says("there is a newer version, acme/job@1.1.0");
    }
    f.cli(&WITHDRAW.replace("1.0.0", "1.1.0")).exits(0);
    f.build();
    for catalog in ["tree", &site] {
        f.run_from(catalog, "job").exits(0).never_says("newer version");
        f.cli(&format!("show acme/job --catalog {catalog}")).says("acme/job@1.0.0");
    }
}
