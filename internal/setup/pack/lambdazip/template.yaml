AWSTemplateFormatVersion: "2010-09-09"
Description: A Tierwise function, the bucket that its files pass through, and a policy for its users.

Parameters:
  CodeKey:
    Description: Where function.zip lies in this stack's bucket. With neither this nor ImageUri, only the bucket is made.
    Type: String
    Default: none
  ImageUri:
    Description: An image from 'tierwise function package image', in ECR, to run in place of the zip.
    Type: String
    Default: none
  Memory:
    Description: MiB of memory. A function gets one core for each 1769.
    Type: Number
    Default: 1769
    MinValue: 128
    MaxValue: 10240
  Timeout:
    Description: Seconds that a call may take.
    Type: Number
    Default: 900
    MinValue: 1
    MaxValue: 900
  Disk:
    Description: MiB in /tmp, which holds a task's inputs and outputs.
    Type: Number
    Default: 512
    MinValue: 512
    MaxValue: 10240

Conditions:
  FromZip: !Equals [!Ref ImageUri, none]
  HasCode: !Not [!And [!Equals [!Ref CodeKey, none], !Condition FromZip]]

Resources:
  Bucket:
    Type: AWS::S3::Bucket
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      OwnershipControls:
        Rules:
          - ObjectOwnership: BucketOwnerEnforced
      LifecycleConfiguration:
        Rules:
          - Id: AbortStaleUploads
            Status: Enabled
            AbortIncompleteMultipartUpload: {DaysAfterInitiation: 2}

  Logs:
    Type: AWS::Logs::LogGroup
    Condition: HasCode
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}
      RetentionInDays: 14

  # A task can act as this role. It has no right to the bucket, as each call brings signed URLs.
  Role:
    Type: AWS::IAM::Role
    Condition: HasCode
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: ["sts:AssumeRole"]
      Policies:
        - PolicyName: WriteOwnLogs
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt Logs.Arn

  Function:
    Type: AWS::Lambda::Function
    Condition: HasCode
    Properties:
      FunctionName: !Ref AWS::StackName
      Role: !GetAtt Role.Arn
      Architectures: [{{.Architecture}}]
      MemorySize: !Ref Memory
      Timeout: !Ref Timeout
      EphemeralStorage: {Size: !Ref Disk}
      PackageType: !If [FromZip, Zip, Image]
      Runtime: !If [FromZip, provided.al2023, !Ref AWS::NoValue]
      Handler: !If [FromZip, bootstrap, !Ref AWS::NoValue]
      Code: !If
        - FromZip
        - {S3Bucket: !Ref Bucket, S3Key: !Ref CodeKey}
        - {ImageUri: !Ref ImageUri}
      ImageConfig: !If
        - FromZip
        - !Ref AWS::NoValue
        - EntryPoint: [/tierwise/bootstrap]
      # Lambda's own PATH leaves out the zip's folder.
      Environment: !If
        - FromZip
        - Variables: {PATH: "/var/task/bin:/usr/local/bin:/usr/bin:/bin:/opt/bin"}
        - !Ref AWS::NoValue

  UserPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasCode
    Properties:
      Description: Run Tierwise tasks on this stack's function and bucket.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["lambda:InvokeFunction"]
            Resource: !GetAtt Function.Arn
          - Effect: Allow
            Action: ["s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload", "s3:ListMultipartUploadParts"]
            Resource: !Sub ${Bucket.Arn}/files/*
          # These are not held to the prefix, or S3 would answer 403 where an object is merely absent.
          - Effect: Allow
            Action: ["s3:ListBucket", "s3:ListBucketMultipartUploads"]
            Resource: !GetAtt Bucket.Arn

Outputs:
  Bucket:
    Value: !Ref Bucket
  Function:
    Condition: HasCode
    Value: !Ref Function
  UserPolicy:
    Condition: HasCode
    Value: !Ref UserPolicy
