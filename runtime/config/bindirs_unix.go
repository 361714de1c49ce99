//go:build unix

package config

// defaultBinDirs lists the usual install directories of CLIs. A desktop host's PATH has none of them.
const defaultBinDirs = "~/.local/bin:~/.npm-global/bin:~/bin:~/.bun/bin:~/.volta/bin:~/.cargo/bin:~/.opencode/bin:" +
	"~/.local/share/mise/shims:~/.asdf/shims:~/.local/share/pnpm:~/.local/share/pnpm/bin:~/Library/pnpm:~/Library/pnpm/bin:~/.yarn/bin:" +
	"~/.local/share/fnm/aliases/default/bin:~/Library/Application Support/fnm/aliases/default/bin:~/.fnm/aliases/default/bin:" +
	"~/.local/share/fnm/node-versions/*/installation/bin:~/Library/Application Support/fnm/node-versions/*/installation/bin:" +
	"~/.fnm/node-versions/*/installation/bin:~/.nvm/versions/node/*/bin:~/.config/nvm/versions/node/*/bin:" +
	"~/.local/share/mise/installs/node/*/bin:~/.asdf/installs/nodejs/*/bin:~/.asdf/bin:" +
	"/opt/homebrew/bin:/home/linuxbrew/.linuxbrew/bin:/usr/local/bin"
