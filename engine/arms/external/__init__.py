"""Claude Code, Pi, Codex and any command as arms, turned into the same events as armlab's own agent."""
