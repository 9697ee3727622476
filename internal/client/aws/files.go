package aws

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// sharedFiles are the config and credentials files, made fit for the SDK, which
// takes only paths, and silently skips a profile that follows a byte order mark.
type sharedFiles struct {
	profile             string
	config, credentials []string
	// copies hold decoded text, and last only while the SDK loads them.
	copies []string
	// outcomes say, for each file, that it was read or why not.
	outcomes []string
}

// load runs the SDK's loader. sources says where it looked, for an error about what it did not find.
func (s Config) load(ctx context.Context, options ...func(*config.LoadOptions) error) (cfg sdk.Config, sources string, err error) {
	files := sharedFiles{profile: cmp.Or(s.Profile, os.Getenv("AWS_PROFILE"), os.Getenv("AWS_DEFAULT_PROFILE"), config.DefaultSharedConfigProfile)}
	defer files.removeCopies()
	if files.config, err = files.prepare(s.ConfigFiles, "shared_config_files", "AWS_CONFIG_FILE", config.DefaultSharedConfigFilename()); err != nil {
		return cfg, "", err
	}
	if files.credentials, err = files.prepare(s.CredentialsFiles, "shared_credentials_files", "AWS_SHARED_CREDENTIALS_FILE", config.DefaultSharedCredentialsFilename()); err != nil {
		return cfg, "", err
	}
	sources = fmt.Sprintf("profile %q; %s", files.profile, strings.Join(files.outcomes, "; "))

	options = append(options, config.WithSharedConfigFiles(files.config), config.WithSharedCredentialsFiles(files.credentials),
		config.WithWebIdentityRoleCredentialOptions(readWebIdentityFile), config.WithEndpointCredentialOptions(readContainerTokenFile))
	if path := files.caBundle(ctx); path != "" {
		bundle, err := client.ReadFile(path)
		if err == nil {
			_, err = client.CertPool(bundle)
		}
		if err != nil {
			return cfg, "", fmt.Errorf("AWS_CA_BUNDLE (or the profile's ca_bundle) %w", err)
		}
		options = append(options, config.WithCustomCABundle(bytes.NewReader(bundle)))
	}
	if cfg, err = config.LoadDefaultConfig(ctx, options...); err != nil {
		return cfg, "", fmt.Errorf("%w (%s)", err, sources)
	}
	return cfg, sources, nil
}

// prepare returns the paths to give the SDK. Like the SDK, it skips a file that cannot be read.
func (f *sharedFiles) prepare(paths []string, argument, variable, fallback string) ([]string, error) {
	if len(paths) == 0 {
		paths = []string{cmp.Or(os.Getenv(variable), fallback)}
	}
	usable := []string{} // Not nil, which makes the SDK read its default files.
	for _, path := range paths {
		path = client.ExpandHome(path)
		text, err := client.ReadFile(path)
		switch {
		case path == fallback && errors.Is(err, fs.ErrNotExist):
			f.outcomes = append(f.outcomes, fmt.Sprintf("%q does not exist", path))
			continue
		case errors.Is(err, client.ErrFileTooLarge): // Skipped, it would let another account's credentials take its place.
			return nil, fmt.Errorf("%s (or %s) %w", argument, variable, err)
		case err != nil:
			f.outcomes = append(f.outcomes, fmt.Sprintf("%s (or %s) %s", argument, variable, err))
			continue
		}
		f.outcomes = append(f.outcomes, fmt.Sprintf("read %q", path))
		readable, err := f.pathOfText(path, text)
		if err != nil {
			return nil, fmt.Errorf("%q is not plain UTF-8, and a decoded copy cannot be written: %w", path, err)
		}
		usable = append(usable, readable)
	}
	return usable, nil
}

// pathOfText copies credentials only when the file does not hold that text as it stands.
func (f *sharedFiles) pathOfText(path string, text []byte) (string, error) {
	if info, err := os.Stat(path); err == nil && info.Size() == int64(len(text)) { //nolint:gosec // The user names the file.
		return path, nil
	}
	file, err := os.CreateTemp("", "fleetpool-aws-")
	if err != nil {
		return "", err
	}
	f.copies = append(f.copies, file.Name())
	_, err = file.Write(text)
	return file.Name(), errors.Join(err, file.Close())
}

func (f *sharedFiles) removeCopies() {
	for _, path := range f.copies {
		_ = os.Remove(path) // A copy that is left behind is readable only by this user.
	}
}

func (f *sharedFiles) caBundle(ctx context.Context) string {
	// The SDK's own load reports a profile that is missing or broken.
	profile, _ := config.LoadSharedConfigProfile(ctx, f.profile, func(o *config.LoadSharedConfigOptions) {
		o.ConfigFiles, o.CredentialsFiles = f.config, f.credentials
	})
	return cmp.Or(os.Getenv("AWS_CA_BUNDLE"), profile.CustomCABundle)
}

// tokenFile is read anew each time, because CI systems and the kubelet rotate it.
type tokenFile struct{ setting, path string }

func (f tokenFile) GetToken() (string, error) {
	token, err := f.GetIdentityToken()
	return string(token), err
}

func (f tokenFile) GetIdentityToken() ([]byte, error) {
	token, err := client.ReadFile(f.path)
	if err != nil {
		return nil, fmt.Errorf("%s %w", f.setting, err)
	}
	return bytes.TrimSpace(token), nil
}

const webIdentitySetting = "web_identity_token_file (or AWS_WEB_IDENTITY_TOKEN_FILE)"

// readWebIdentityFile replaces the SDK's reader, which keeps a final newline and quotes the path.
func readWebIdentityFile(o *stscreds.WebIdentityRoleOptions) {
	if path, ok := o.TokenRetriever.(stscreds.IdentityTokenFile); ok {
		o.TokenRetriever = tokenFile{webIdentitySetting, string(path)}
	}
}

// readContainerTokenFile does the same for a container's credentials.
func readContainerTokenFile(o *endpointcreds.Options) {
	const variable = "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"
	if path := os.Getenv(variable); path != "" {
		o.AuthorizationTokenProvider = tokenFile{variable, path}
	}
}
