/// Turns a title into the last part of a URL.
///
/// ```
/// assert_eq!(slug::slug("Release Notes"), "release-notes");
/// ```
pub fn slug(title: &str) -> String {
    let dashed = title.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "-");
    drop_spare_dashes(&dashed)
}

fn drop_spare_dashes(text: &str) -> String {
    let words: Vec<&str> = text.split('-').filter(|word| !word.is_empty()).collect();
    words.join("-")
}

#[cfg(test)]
mod tests {
    use super::slug;

    #[test]
    fn single_spaces() {
        assert_eq!(slug("Two Words"), "two-words");
    }

    #[test]
    fn run_of_separators() {
        assert_eq!(slug("salt & pepper"), "salt-pepper");
    }
}
