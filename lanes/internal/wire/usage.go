package wire

import "cli-bridge/lanes"

// TokenCounts is a lanes.Usage with snake_case JSON keys.
type TokenCounts struct {
	Input  int `json:"input_tokens"`
	Output int `json:"output_tokens"`
}

// CamelTokenCounts is a lanes.Usage with camelCase JSON keys.
type CamelTokenCounts struct {
	Input  int `json:"inputTokens"`
	Output int `json:"outputTokens"`
}

// FindPrimaryModel returns the model with the most tokens, or "" if there is none. A CLI may also report small
// auxiliary models, such as one that selects the primary model. A tie goes to the first name in alphabetical order.
func FindPrimaryModel[Counts TokenCounts | CamelTokenCounts](countsByModel map[string]Counts) (model string) {
	maxTotal := -1
	for name, counts := range countsByModel {
		total := lanes.Usage(counts).Input + lanes.Usage(counts).Output
		if total > maxTotal || total == maxTotal && name < model {
			model, maxTotal = name, total
		}
	}
	return model
}
