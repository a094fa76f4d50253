fn main() -> std::process::ExitCode {
    pinset::main()
}
