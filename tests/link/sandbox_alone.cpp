// Links every object of runtime/sandbox with only the libraries below it. It fails to build if the
// sandbox comes to need workspaces, the store or the daemon.
int main() {}
