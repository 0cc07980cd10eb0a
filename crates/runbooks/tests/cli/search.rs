//! Search, by what a paged person pastes.

use crate::mcp::client::Client;
use crate::mcp::client::STATELESS;
use crate::service::Served;
use crate::support::Fixture;
use runbooks_catalog::Terms;
use runbooks_catalog::builtin;
use serde_json::json;

const SETS: [&str; 2] = [include_str!("search/tuned.tsv"), include_str!("search/held-out.tsv")];
const NONSENSE: [&str; 7] = [
    "xqzvt plorgh",
    "banana bread recipe with walnuts",
    "lorem ipsum dolor sit amet",
    "the of and",
    "!!! 12345",
    "CephOsdDown",
    "RabbitmqTooManyUnackMessages",
];

fn cases(set: &str) -> Vec<Vec<&str>> {
    set.lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.split('\t').collect())
        .collect()
}

fn finder() -> impl Fn(&str) -> Vec<String> {
    let all = builtin::summaries();
    let terms = Terms::of(&all, &[]);
    move |query| terms.find(query).iter().map(|it| all[it.place].reference.to_string()).collect()
}

#[test]
fn the_right_runbook_is_in_the_first_three_for_nine_in_ten() {
    let find = finder();
    for cases in SETS.map(cases) {
        let is_found = |case: &&Vec<&str>| {
            find(case[0]).iter().take(3).any(|it| case[1].split(',').any(|slug| it.contains(slug)))
        };
        let missed = Vec::from_iter(cases.iter().filter(|case| !is_found(case)));
        assert!(cases.len() >= 60 && missed.len() * 10 <= cases.len(), "{missed:#?}");
    }
}

#[test]
fn case_plurals_and_slips_change_nothing_and_nonsense_finds_nothing() {
    let find = finder();
    for query in [
        "KubePodCrashLooping",
        "kube_pod_crash_looping",
        "KUBEPODCRASHLOOPING",
        "crashing pods",
        "kuberntes crashlo",
    ] {
        assert!(find(query)[0].contains("crashloop"), "{query}");
    }
    NONSENSE.iter().for_each(|query| assert_eq!(find(query), [""; 0], "{query}"));
    let f = Fixture::new();
    f.cli("search redis ate my homework again yesterday")
        .says("Nothing fits well")
        .says("redis-memory-pressure");
}

#[test]
fn the_command_line_mcp_and_the_site_agree() {
    let (f, find) = (Fixture::new(), finder());
    let odd = ["Größe İstanbul disk", "certficate expirey", "constructor __proto__", "x509Cert"];
    let queries = Vec::from_iter(
        SETS.into_iter().flat_map(cases).map(|case| case[0]).chain(NONSENSE).chain(odd),
    );
    std::fs::create_dir(f.path("tree")).unwrap();
    let served = Served::start(&f);
    for name in ["index", "terms"] {
        f.write(
            &format!("{name}.json"),
            served.request("GET", &format!("/v1/search-{name}.json")).send().is(200).body,
        );
    }
    f.write("queries.json", json!(queries).to_string());
    f.write("match.js", served.request("GET", "/assets/match.js").send().body);
    let site = crate::service::node(&f, "../search/site", &["match.js", "."]).output().unwrap();
    let site: Vec<Vec<String>> =
        serde_json::from_slice(&site.stdout).unwrap_or_else(|_| panic!("{site:?}"));
    assert_eq!(site.len(), queries.len());
    queries.iter().zip(site).for_each(|(query, found)| assert_eq!(found, find(query), "{query}"));

    let mut client = Client::stdio(&f, "", STATELESS);
    for query in queries.iter().step_by(40) {
        assert_eq!(
            f.command("search --json").arg(query).output().column("records", "ref"),
            find(query)
        );
        let said = client.succeeds("search_runbooks", json!({"query": query}));
        assert_eq!(
            Vec::from_iter(
                said.split(r#""ref":""#).skip(1).flat_map(|rest| rest.split('"').next())
            ),
            find(query),
            "{said}"
        );
    }
}
