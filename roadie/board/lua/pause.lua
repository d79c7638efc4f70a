set_state({paused_until = now + args.pause_ms})
