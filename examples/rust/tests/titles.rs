#[test]
fn closing_punctuation() {
    assert_eq!(slug::slug("Ready?"), "ready");
}
