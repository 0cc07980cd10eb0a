use proptest::prelude::*;

use super::*;

fn alice(file: &str) -> AllowedSigners {
    signers(file, ed25519(1).public_key())
}

#[test]
fn principals_are_pattern_lists() {
    for (principals, name, admitted) in [
        ("alice", "alice", true),
        ("alice", "Alice", false),
        ("alice", "alice2", false),
        ("alice", "", false),
        ("alice,bob", "bob", true),
        ("alice,bob", "alice,bob", false),
        ("\"Alice Smith,bob\"", "Alice Smith", true),
        ("*@example.com", "a@b@example.com", true),
        ("*@example.com", "a@example.com.evil", false),
        ("db?", "db1", true),
        ("db?", "db", false),
        ("a*b*", "ab", true),
        ("*,!bot-*", "alice", true),
        ("*,!bot-*", "bot-1", false),
        ("!bot-*,*", "bot-1", false),
        ("!bot", "alice", false),
        ("ssh-admin", "ssh-admin", true),
        (&format!("{}b", "*a".repeat(50)), &"a".repeat(500), false),
    ] {
        let file = alice(&format!("{principals} KEY"));
        assert_eq!(file.signers[0].admits(name), admitted, "{principals} and {name}");
    }
}

#[test]
fn keys_are_those_usable_now() {
    let file = alice(
        "# on call\n\n\
         \t plain\tKEY  Alice's \"laptop\n\
         \"a b\" NAMESPACES=\"git,approval@*\",Valid-After=\"20300101Z\" KEY\n\
         git-only namespaces=\"git\" KEY\n\
         excluded namespaces=\"*,!approval@test\" KEY\n\
         expired valid-before=\"20300101Z\" KEY\n\
         forever valid-before=\"99991231235959Z\" KEY\n",
    );
    let usable: Vec<_> = file.keys(NAMESPACE, now()).map(Signer::principals).collect();
    assert_eq!(usable, ["plain", "a b", "forever"]);
}

#[test]
fn bounds_are_inclusive_and_zoneless_ones_narrow() {
    for (option, inside, outside) in [
        (r#"valid-after="20300615Z""#, "15T00:00:00", "14T23:59:59.9"),
        (r#"valid-after="203006150930utc""#, "15T09:30:00", "15T09:29:59"),
        (r#"valid-before="20300615093005Z""#, "15T09:30:05.9", "15T09:30:06"),
        (r#"valid-after="20300615""#, "15T12:00:00", "15T11:59:59"),
        (r#"valid-before="20300615""#, "14T10:00:00", "14T10:00:01"),
    ] {
        let file = alice(&format!("alice {option} KEY"));
        let usable = |at| file.keys(NAMESPACE, format!("2030-06-{at}Z").parse().unwrap()).count();
        assert_eq!((usable(inside), usable(outside)), (1, 0), "{option}");
    }
}

#[test]
fn a_bad_line_refuses_the_file() {
    let stray_quote = "a double quote is unclosed or out of place";
    let empty_entry = "a comma-separated list has an empty entry";
    let certificate = "SSH certificates and their authorities are not supported";
    for (line, message) in [
        ("KEY", "the key has no name before it"),
        ("alice", "the public key is missing or damaged"),
        ("alice ssh-ed25519 AAAA", "the public key is missing or damaged"),
        ("alice ssh-dss AAAA", "keys of type `ssh-dss` are not accepted"),
        ("alice ssh-ed25519-cert-v01@openssh.com AAAA", certificate),
        ("* cert-authority KEY", certificate),
        ("-----BEGIN OPENSSH PRIVATE KEY-----", "this is a private key, which must stay secret"),
        ("\"alice KEY", stray_quote),
        ("a\"lic\"e KEY", stray_quote),
        (r#"alice namespaces="a\" KEY"#, stray_quote),
        ("alice, bob KEY", empty_entry),
        (r#"alice namespaces="" KEY"#, empty_entry),
        (r#"alice namespaces="a", KEY"#, empty_entry),
        (r#"alice ,namespaces="a" KEY"#, empty_entry),
        ("alice verify-required KEY", "unknown option `verify-required`"),
        ("alice \x1b[2J KEY", "unknown option `\\u{1b}[2J`"),
        ("alice namespaces=git KEY", "`namespaces` needs a value in double quotes"),
        (r#"alice namespaces="a",namespaces="*" KEY"#, "`namespaces` is given twice"),
        (r#"alice valid-after="2030-01-01" KEY"#, "`2030-01-01` is not a time"),
        (r#"alice valid-after="2030010112Z" KEY"#, "`2030010112Z` is not a time"),
        (r#"alice valid-before="20300230Z" KEY"#, "`20300230Z` is not a time"),
        (
            r#"alice valid-after="20300102Z",valid-before="20300101Z" KEY"#,
            "`valid-after` and `valid-before` leave no time in which the key is valid",
        ),
    ] {
        let key = text(ed25519(1).public_key());
        let line = if line.ends_with("KEY") { line.replace("KEY", &key) } else { line.into() };
        let error = AllowedSigners::parse(&format!("bob {key}\n\n{line}\n")).unwrap_err();
        assert_eq!((error.line, error.to_string().as_str()), (3, message), "{line}");
    }
}

#[test]
fn an_error_says_how_to_mend_it() {
    let in_file = |line| AllowedSigners::parse(line).unwrap_err().fix();
    let signed = signers("alice KEY", ed25519(1).public_key());
    let misplaced = signed.verify("alice", "other", MESSAGE, &sign(&ed25519(1)), now());
    for (fix, advice) in [
        (in_file("alice namespaces=git"), "write `namespaces=\"…\"`"),
        (in_file("alice ssh-dss AAAA"), "`ssh-keygen -t ed25519`"),
        (enrolment_line("a b", "").unwrap_err().fix(), "without spaces"),
        (misplaced.unwrap_err().fix(), "`ssh-keygen -Y sign -n other`"),
    ] {
        assert!(fix.contains(advice), "{fix}");
    }
}

#[test]
fn serialises_as_its_source() {
    let source = format!("# on call\nalice {} laptop\n", text(ed25519(1).public_key()));
    let file = AllowedSigners::parse(&source).unwrap();
    let json = serde_json::to_value(&file).unwrap();
    assert_eq!(json, source);
    assert_eq!(serde_json::from_value::<AllowedSigners>(json).unwrap(), file);
    assert!(serde_json::from_str::<AllowedSigners>("\"alice\"").is_err());
    assert_eq!(AllowedSigners::parse("").unwrap(), AllowedSigners::default());
}

proptest! {
    #[test]
    fn patterns_agree_with_the_naive_definition(pattern in "[ab*?]{1,7}", name in "[ab*]{0,7}") {
        fn naive(pattern: &[u8], name: &[u8]) -> bool {
            match (pattern, name) {
                ([b'*', rest @ ..], _) => (0..=name.len()).any(|skip| naive(rest, &name[skip..])),
                ([p, rest @ ..], [n, tail @ ..]) => (p == n || *p == b'?') && naive(rest, tail),
                _ => pattern.is_empty() && name.is_empty(),
            }
        }
        let matched = PatternList::new(&pattern).unwrap().matches(&name);
        prop_assert_eq!(matched, naive(pattern.as_bytes(), name.as_bytes()));
    }
}
