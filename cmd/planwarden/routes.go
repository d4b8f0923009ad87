package main

import (
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/planwarden/planwarden/bot"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/sessions"
	"github.com/planwarden/planwarden/internal/store/seal"
	"github.com/planwarden/planwarden/internal/web"
	"github.com/planwarden/planwarden/internal/web/api"
	"github.com/planwarden/planwarden/internal/web/signin"
	"github.com/planwarden/planwarden/webhooks"
)

func (s *service) routes(warden *bot.Bot, host executor.Host) http.Handler {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	receivers := map[string]webhooks.Receiver{}
	for name, f := range s.forges {
		receivers[name] = f
	}
	webhooks.Routes(router.Group("", s.metrics.Deliveries), receivers, warden.Wake, s.log.Logger)
	web.Health(router, s.store, host.CheckDisk)
	router.Any(protocol.Prefix+"/*rest", gin.WrapH(s.hub.Handler(s.config, warden, s.client.Transport)))
	router.GET("/metrics", gin.WrapH(s.metrics.Handler()))

	auth := signin.New(signin.Options{
		Config: s.config, Box: s.box, Client: s.client, HostToken: s.hostToken(), Log: s.log.Logger,
		// A sign-out wakes no worker, so it need not wait for the bot.
		Sessions: sessions.Register{Service: lifecycle.Offline(s.store, s.config, time.Now)},
	})
	return web.Mount(router, api.Options{
		Source: s.source(), Auth: auth, Warden: warden, Secrets: s.secrets, Log: s.log.Logger,
	})
}

// hostToken returns the token that lets the commands on this machine work without an admin_token.
func (s *service) hostToken() string {
	if s.config.AdminToken != "" {
		return ""
	}
	token, err := seal.KeyFile(api.TokenFile(s.config.DataDir))
	if err != nil {
		s.log.Warn("commands such as status and backup will not work: delete the file, or set admin_token",
			"file", api.TokenFile(s.config.DataDir), "error", err)
	}
	return token
}
