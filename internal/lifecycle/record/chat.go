package record

import (
	"encoding/json"
	"time"
)

// ChatEvent is what a chat message is about. A chat's `on` lists these.
type ChatEvent string

// The chat events. Beside each are the fields of News that it sets.
const (
	ChatDestructivePlan ChatEvent = "destructive-plan" // Plans
	ChatApplied         ChatEvent = "applied"          // Run, Phase
	ChatFailed          ChatEvent = "failed"           // Run and Phase, or Callout
	ChatEmergency       ChatEvent = "emergency"        // Run
	ChatTicket          ChatEvent = "ticket"           // Ticket or Change
	ChatDrift           ChatEvent = "drift"            // Drift
	ChatToken           ChatEvent = "token"            // Token
	ChatAgent           ChatEvent = "agent"            // Agent
	ChatConfig          ChatEvent = "config"           // File
)

// News holds the facts of a chat message.
type News struct {
	Event ChatEvent `json:"event,omitempty"`
	// Run, Ticket and Change are IDs within the request. Phase is the one that the run had reached.
	Run    int64 `json:"run,omitempty"`
	Phase  Phase `json:"phase,omitempty"`
	Ticket int64 `json:"ticket,omitempty"`
	Change int64 `json:"change,omitempty"`
	// Plans are the IDs of the unapplied plans.
	Plans   []string     `json:"plans,omitempty"`
	Callout *Callout     `json:"callout,omitempty"`
	Drift   *DriftNews   `json:"drift,omitempty"`
	Token   *TokenExpiry `json:"token,omitempty"`
	Agent   *AgentNews   `json:"agent,omitempty"`
	File    *FileNews    `json:"file,omitempty"`
	// Text is a message from format 1.
	Text json.RawMessage `json:"text,omitempty"`
}

// Chat is a message to one destination.
type Chat struct {
	// To is a hash of the destination, since its URL is a secret.
	To string `json:"to"`
	// ID is the same on every attempt, so that the receiver of a webhook can drop a duplicate.
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	News News      `json:"news"`
}
