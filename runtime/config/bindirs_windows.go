package config

// defaultBinDirs lists the usual install directories of CLIs.
const defaultBinDirs = "~/.local/bin;~/AppData/Roaming/npm;~/AppData/Local/pnpm;~/AppData/Local/Microsoft/WinGet/Links;" +
	"~/scoop/shims;~/.bun/bin;~/.cargo/bin;~/.opencode/bin;~/AppData/Local/mise/shims;~/AppData/Roaming/fnm/aliases/default"
