fn main() {
    // Cargo would miss a new language, since no source file names it.
    println!("cargo::rerun-if-changed=locales");
}
