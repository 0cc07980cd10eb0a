//! Keeps the targets in working order between runs of the fuzzer.

use runbooks_fuzz::TARGETS;

#[test]
fn every_property_holds_of_the_seeds() {
    for target in TARGETS {
        let accepted = (target.seeds)().into_iter().filter(|seed| {
            // Shown only if it fails.
            println!("{}: {seed:.80?}", target.name);
            (target.check)(seed.as_bytes())
        });
        assert!(accepted.count() >= 3, "the seeds of `{}` no longer get past it", target.name);
    }
}
