package main

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/planwarden/planwarden/bot"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/store/seal"
	"github.com/planwarden/planwarden/internal/web"
	"github.com/planwarden/planwarden/internal/web/api"
	"github.com/planwarden/planwarden/internal/web/overview"
	"github.com/planwarden/planwarden/internal/web/signin"
	"github.com/planwarden/planwarden/webhooks"
)

func routes(opts bot.Options, warden *bot.Bot) http.Handler {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	receivers := map[string]webhooks.Receiver{}
	source := overview.Source{Store: opts.Store, Config: opts.Config, Dialects: map[string]forge.Dialect{}}
	for name, f := range opts.Forges {
		receivers[name], source.Dialects[name] = f, f.Dialect()
	}
	webhooks.Routes(router.Group("", opts.Metrics.Deliveries), receivers, warden.Wake, opts.Log)
	web.Health(router, opts.Store, warden.CheckDisk)
	router.GET("/metrics", gin.WrapH(opts.Metrics.Handler()))

	door := signin.New(signin.Options{Config: opts.Config, Box: opts.Box, Client: opts.Client, HostToken: hostToken(opts)})
	return web.Mount(router, api.Options{Source: source, Door: door, Warden: warden, Secrets: opts.Secrets, Log: opts.Log})
}

// hostToken lets the commands on this host work without an admin_token.
func hostToken(opts bot.Options) string {
	if opts.Config.AdminToken != "" {
		return ""
	}
	token, err := seal.KeyFile(api.TokenFile(opts.Config.DataDir))
	if err != nil {
		opts.Log.Warn("status, backup and the like will not work: delete the file, or set admin_token", "file", api.TokenFile(opts.Config.DataDir), "error", err)
	}
	return token
}
