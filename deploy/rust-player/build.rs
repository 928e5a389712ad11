fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = "../../proto/cogpit_proto/v1";
    println!("cargo::rerun-if-changed={folder}");
    let files = protox::compile(["seat.proto", "bullwhip.proto"], [folder])?;
    tonic_prost_build::configure()
        .build_client(false)
        .compile_fds(files)?;
    Ok(())
}
