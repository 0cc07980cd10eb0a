use super::*;
use crate::{Record, Review};

fn record(title: &str) -> Record {
    let text = format!(
        "{{schema: 1, publisher: acme, slug: case, version: 1.0.0, title: {title}, \
         owners: [Dana, Fay], steps: [{{id: done, end: success}}]}}"
    );
    Record::read(text.as_bytes()).value.unwrap()
}

fn review(reviewer: &str, seed: u8, format: u32) -> Review {
    let review = Review {
        format,
        reviewer: reviewer.into(),
        content_hash: record("Reviewed").hash(),
        reviewed_at: now(),
        waivers: Default::default(),
        signature: String::new(),
    };
    let signed =
        ed25519(seed).sign(Review::NAMESPACE, HashAlg::Sha512, review.statement().as_bytes());
    Review { signature: signed.unwrap().to_pem(LineEnding::LF).unwrap(), ..review }
}

#[test]
fn a_review_counts_only_from_someone_else_and_as_it_was_signed() {
    let entries = [("rita", 1), ("dana,dee", 2), ("Fay,eff", 3), ("DANA", 4)];
    let lines =
        entries.map(|(names, seed)| format!("{names} {}\n", text(ed25519(seed).public_key())));
    let signers = AllowedSigners::parse(&lines.concat()).unwrap();
    let counts = |review: &Review, title| review.counts(&record(title), &signers, now());
    let sound = review("rita", 1, Review::FORMAT);
    assert!(counts(&sound, "Reviewed"));
    assert!(!counts(&sound, "Edited"));
    for (what, review) in [
        ("a later format", review("rita", 1, 2)),
        ("a stranger's key", review("rita", 9, 1)),
        ("an author's name, in another case", review("DANA", 4, 1)),
        ("an author's key, enrolled in lower case", review("dee", 2, 1)),
        ("an author's key, enrolled as written", review("eff", 3, 1)),
        ("a waiver added later", Review { waivers: [("a".into(), "b".into())].into(), ..sound }),
    ] {
        assert!(!counts(&review, "Reviewed"), "{what}");
    }
}
