module qortex/consumer

go 1.24

require (
	github.com/go-viper/mapstructure/v2 v2.6.0
	github.com/santhosh-tekuri/jsonschema/v6 v6.0.3
	go.yaml.in/yaml/v3 v3.0.6
	qortex/contracts v0.0.0
)

require golang.org/x/text v0.14.0 // indirect

replace qortex/contracts => ../../../generated/go
