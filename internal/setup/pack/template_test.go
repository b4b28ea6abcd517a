package pack_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
)

type stackTemplate struct {
	Parameters struct {
		Memory  parameter `yaml:"Memory"`
		Timeout parameter `yaml:"Timeout"`
		Disk    parameter `yaml:"Disk"`
	} `yaml:"Parameters"`
	Resources struct {
		Function struct {
			Properties functionProperties `yaml:"Properties"`
		} `yaml:"Function"`
		Role       yaml.Node `yaml:"Role"`
		UserPolicy yaml.Node `yaml:"UserPolicy"`
	} `yaml:"Resources"`
}

type parameter struct {
	Default float64 `yaml:"Default"`
}

type functionProperties struct {
	Environment yaml.Node `yaml:"Environment"`
}

func readTemplate(t *testing.T, path string) (template stackTemplate) {
	t.Helper()
	check(t, yaml.Unmarshal(read(t, path), &template))
	return template
}

func (p functionProperties) searchPath(t *testing.T) string {
	t.Helper()
	found := valuesOf(&p.Environment, "PATH")
	if len(found) != 1 {
		t.Fatalf("the template sets PATH to %q", found)
	}
	return found[0]
}

// valuesOf returns the texts, alone or in a list, that a key has anywhere beneath a node.
func valuesOf(node *yaml.Node, key string) (values []string) {
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 && node.Content[i-1].Value == key {
			if child.Kind == yaml.ScalarNode {
				values = append(values, child.Value)
			}
			for _, item := range child.Content {
				values = append(values, item.Value)
			}
		}
		values = append(values, valuesOf(child, key)...)
	}
	return values
}

func TestTheTemplateGrantsTheLeast(t *testing.T) {
	dir := t.TempDir()
	mustPackage(t, dir, "lambda", "-o", ".")
	resources := readTemplate(t, filepath.Join(dir, "template.yaml")).Resources
	var whole yaml.Node
	check(t, yaml.Unmarshal(read(t, dir, "template.yaml"), &whole))
	for _, test := range []struct {
		node      *yaml.Node
		key, want string
	}{
		{&resources.Role, "Action", "sts:AssumeRole logs:CreateLogStream logs:PutLogEvents"},
		{&resources.Role, "Resource", "Logs.Arn"},
		{&resources.UserPolicy, "Action", "lambda:InvokeFunction s3:GetObject s3:PutObject s3:DeleteObject " +
			"s3:AbortMultipartUpload s3:ListMultipartUploadParts s3:ListBucket s3:ListBucketMultipartUploads"},
		// The one star stands for the names of objects under the store's prefix.
		{&whole, "Resource", "Logs.Arn Function.Arn ${Bucket.Arn}/files/* Bucket.Arn"},
		{&whole, "NotAction", ""},
		{&whole, "NotResource", ""},
		{&whole, "ManagedPolicyArns", ""},
		{&whole, "SSEAlgorithm", "AES256"},
		{&whole, "PublicAccessBlockConfiguration", "BlockPublicAcls true BlockPublicPolicy true " +
			"IgnorePublicAcls true RestrictPublicBuckets true"},
	} {
		if got := valuesOf(test.node, test.key); !slices.Equal(got, strings.Fields(test.want)) {
			t.Errorf("%s is %q, want %s", test.key, got, test.want)
		}
	}
	if actions := valuesOf(&whole, "Action"); strings.Contains(strings.Join(actions, ""), "*") {
		t.Errorf("an action is a wildcard: %q", actions)
	}
}
